# shellcheck shell=bash
# What the scripts share: the checkout's root, messages, packages and the choice of runtime.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034 # read by the scripts that source this file
builds=${COLL_GPU_BUILD_DIR:-$root/build}

say() {
    echo "${0##*/}: $*" >&2
}

die() {
    say "$*"
    exit 2
}

# install_packages PACKAGE...: installs those that dpkg does not have, and says so. With
# COLL_GPU_NO_INSTALL=1 it names them and ends the script instead.
install_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        say "this is not Debian, so make sure that these or their equivalents are installed: $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    [[ ${COLL_GPU_NO_INSTALL:-} != 1 ]] || die "this needs the packages ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    say "installing ${missing[*]}"
    # Scripts run side by side, and apt fails if another is at work. So they take turns.
    local apt=("${as_root[@]}" flock --close /var/lib/dpkg env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    {
        "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
    } >&2 || die "could not install ${missing[*]}. Install them as root and try again."
}

# need COMMAND PACKAGE...: installs the packages unless the command is there already.
need() {
    command -v "$1" >/dev/null || install_packages "${@:2}"
}

# logged COMMAND...: appends its output to the file $log, and ends the script if it fails.
logged() {
    "$@" >>"${log:?}" 2>&1 || {
        tail -n 60 "$log" >&2
        die "'$*' failed. The whole log is $log"
    }
}

# copy_checkout DIRECTORY: the files that Git knows or would add, with their times.
copy_checkout() {
    local files=(git ls-files -z --cached --others --exclude-standard)
    [[ -e $root/.git ]] || files=(find . -path ./build -prune -o -type f -print0)
    (cd "$root" && "${files[@]}" | tar --null --ignore-failed-read -T - -cf - 2>/dev/null) |
        tar -C "$1" -xf -
}

mpi_major() {
    mpicc --showme:version 2>&1 | sed -n 's/.*Open MPI \([0-9]*\).*/\1/p'
}

# Prints the directory of Debian's source of Open MPI, and fetches it if need be. From release 5 on,
# Debian's packages lack some of its headers.
debian_source_of_open_mpi() {
    local place=$root/build/openmpi-source
    if [[ ! -d $place/tree ]]; then
        install_packages dpkg-dev
        say "fetching Debian's source of Open MPI into $place"
        mkdir -p "$place/lists/partial"
        local apt=(apt-get -qq -o "Dir::Etc::SourceList=$place/sources.list" -o Dir::Etc::SourceParts=-
            -o "Dir::State::Lists=$place/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
            -o APT::Sandbox::User=root)
        # shellcheck disable=SC2016 # apt expands them
        apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' |
            sort -u >"$place/sources.list"
        (cd "$place" && "${apt[@]}" update && "${apt[@]}" source openmpi && mv openmpi-*/ tree) >/dev/null ||
            die "could not fetch it. Give configure --with-ompi-source=DIR, in COLL_GPU_CONFIGURE."
    fi
    echo "$place/tree"
}

# Later releases of Debian's hipcc depend on the device libraries, under other names.
need_hipcc() {
    need hipcc hipcc libamdhip64-dev
    ! grep -qs '^12\.' /etc/debian_version || install_packages rocm-device-libs
}

have_nvcc() {
    command -v nvcc >/dev/null || [[ -x ${CUDA_HOME:-/usr/local/cuda}/bin/nvcc ]]
}

# have_gpu cuda|rocm
have_gpu() {
    if [[ $1 == cuda ]]; then
        nvidia-smi -L 2>/dev/null | grep '^GPU' >/dev/null
    else
        [[ -e /dev/kfd ]]
    fi
}

# Prints cuda or rocm where such a GPU is present, and emulator elsewhere.
best_flavour() {
    if have_nvcc && have_gpu cuda; then
        echo cuda
    elif have_gpu rocm; then
        echo rocm
    else
        echo emulator
    fi
}

# link_component BUILD: Open MPI loads every mca_* file of a directory, so the component gets one
# to itself.
link_component() {
    mkdir -p "$1/component"
    ln -sf ../.libs/mca_coll_gpu.so "$1/component/"
}

# use_component BUILD: lets mpirun and ompi_info find the component of that build directory.
use_component() {
    local stock
    stock=$(ompi_info --path pkglibdir --parsable | cut -d: -f3)
    export OMPI_MCA_mca_base_component_path=$1/component:$stock
    # Open MPI 5's mpirun would give PMIx the same path, and PMIx would complain of each file.
    if (($(mpi_major) >= 5)); then
        export PMIX_MCA_mca_base_component_path=${PMIX_MCA_mca_base_component_path:-$(pkg-config --variable=libdir pmix)/pmix}
    fi
    if ((EUID == 0)); then
        export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    fi
}
