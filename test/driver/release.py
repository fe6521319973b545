"""What a site receives: one version number, a whole tarball, and a module file that works."""
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from . import jobs
from .jobs import Job
from .outcomes import Outcome, Result, Task, Verdict, judged
from .parameters import ompi_info
from .setting import ROOT, Setting

VERSION = ".".join(re.findall(r"^#define MCA_COLL_GPU_VERSION_[A-Z]+ +(\d+)$",
                              (ROOT / "base/version.h").read_text(), re.MULTILINE))
ONLY_IN_GIT = {".ci/run", ".clang-format", ".clang-tidy", ".gitignore"}
COMPONENT_PATH = "OMPI_MCA_mca_base_component_path"


def has(name: str, text: str, expected: str) -> Outcome:
    return judged(name, None if expected in text else f"{expected!r} is not in {text[:300]!r}")


def version_task(setting: Setting) -> Task:
    def run() -> Result:
        outcomes = []
        for page in sorted(ROOT.glob("tools/man/*.1")):
            finished = setting.run([str(setting.build / "tools" / page.stem), "--version"],
                                   {"ASAN_OPTIONS": "detect_leaks=0"})
            outcomes += [has(f"{page.stem}_shows_it_without_mpirun",
                             finished.output if finished.status == 0 else finished.ending(),
                             f"{page.stem} (coll/gpu) {VERSION}\n"),
                         has(f"{page.name}_has_the_option", page.read_text(), r"\-\-version")]
        # Without the component, the check ends just after its heading.
        checked = jobs.launch(setting, Job("", 1, "", variables={"OMPI_MCA_coll": "^gpu"}),
                              [str(setting.build / "tools/coll_gpu_check")])
        changelog = (ROOT / "debian/changelog").read_text()
        return Result([
            *outcomes,
            has("the_check_shows_it", checked.output, f"coll-gpu {VERSION} for "),
            has("ompi_info_shows_it", ompi_info(setting, "--parsable").output,
                f"mca:coll:gpu:version:\"component:{VERSION}\"\n"),
            has("configure_has_it", (setting.build / "Makefile").read_text(),
                f"\nVERSION = {VERSION}\n"),
            has("the_debian_changelog_begins_with_it", changelog.splitlines()[0], f"({VERSION})")])
    return Task("release-version", run)


def tarball_task(setting: Setting) -> Task:
    def run() -> Result:
        listed = setting.run(["git", "-C", str(ROOT), "ls-files"])
        if listed.status != 0:
            return Result([Outcome("", Verdict.SKIPPED, "Git cannot read this checkout")])
        tree = setting.scratch / "distribution"
        made = setting.run(["make", "-C", str(setting.build), "distdir", f"distdir={tree}"])
        if made.status != 0:
            return Result([judged("make_gathers_it", f"it {made.ending()}")], made)
        missing = [name for name in listed.output.splitlines() if name not in ONLY_IN_GIT
                   and (ROOT / name).exists() and not (tree / name).exists()]
        return Result([
            judged("it_has_every_tracked_file",
                   f"no Makefile.am names {', '.join(missing)}" if missing else None),
            has("its_rpm_spec_has_the_version", (tree / "coll-gpu.spec").read_text(),
                f"\nVersion: {VERSION}\n")])

    task = Task("release-tarball", run)
    in_git = (ROOT / ".git").exists() and shutil.which("git")
    return task if in_git else task.skipped("it needs a Git checkout")


def module_task(setting: Setting) -> Task:
    def outcome(name: str, components: Path, before: str, steps: str, expected: str) -> Outcome:
        """Installs the module file for that component directory, and takes the steps in a shell."""
        modules = setting.scratch / "modules" / name
        made = setting.run(["make", "-C", str(setting.build), "install-modulefile", "DESTDIR=",
                            f"modulefiledir={modules}", f"mcacomponentdir={components}"])
        if made.status != 0:
            return judged(name, made.output)
        start = (f"export {COMPONENT_PATH}={shlex.quote(before)}" if before
                 else f"unset {COMPONENT_PATH}")
        script = (f'module() {{ eval "$(modulecmd sh "$1" coll-gpu/{VERSION})"; }}; {start};'
                  f' {steps}; echo "[${{{COMPONENT_PATH}-unset}}]"')
        finished = setting.run(["sh", "-c", script], {"MODULEPATH": str(modules)})
        return has(name, finished.output, f"[{expected}]")

    def run() -> Result:
        listing = setting.run("ompi_info --path pkglibdir --parsable".split()).output
        own = re.findall(r"^path:pkglibdir:(.*)", listing, re.MULTILINE)[0]
        ours, both = setting.scratch / "our components", "module load; module unload"
        return Result([
            outcome("open_mpis_own_directory_stays_on_the_path", ours, "", "module load",
                    f"{ours}:{own}"),
            outcome("a_shared_directory_is_named_once", Path(own), "", "module load", own),
            outcome("an_earlier_path_is_kept", ours, "/site", "module load", f"{ours}:/site:{own}"),
            outcome("unloading_unsets_the_path", ours, "", both, "unset"),
            outcome("unloading_restores_an_earlier_path", ours, f"/site:{own}", both,
                    f"/site:{own}")])

    task = Task("release-module-file", run)
    return task if shutil.which("modulecmd") else task.skipped("it needs Environment Modules")


def tasks(setting: Setting) -> Iterator[Task]:
    yield version_task(setting)
    yield tarball_task(setting)
    yield module_task(setting)
