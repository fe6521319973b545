#include "node/postbox.h"

#include "base/messages.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Containers that run MPI share /dev/shm, but need not share Open MPI's session directory. */
#define PREFIX "/dev/shm/coll_gpu."

typedef struct {
    mca_coll_gpu_address_t from;
    uint64_t key;
} label_t;

typedef struct letter_t {
    struct letter_t *next;
    label_t label;
    int file;
} letter_t;

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} control_t;

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static char directory[sizeof(PREFIX "XXXXXX")];
static mca_coll_gpu_address_t own_address;
static int own_socket = -1;
static letter_t *collected;

static struct sockaddr_un socket_of(mca_coll_gpu_address_t address)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};

    snprintf(name.sun_path, sizeof(name.sun_path), PREFIX "%.6s/socket", address.name);
    return name;
}

static int create(void)
{
    memcpy(directory, PREFIX "XXXXXX", sizeof(directory));
    if (NULL == mkdtemp(directory)) {
        directory[0] = '\0';
        return mca_coll_gpu_fail("creating a directory in /dev/shm: %s", strerror(errno));
    }
    mca_coll_gpu_remove_at_exit(directory);
    snprintf(own_address.name, sizeof(own_address.name), "%s", directory + strlen(PREFIX));

    const struct sockaddr_un name = socket_of(own_address);

    own_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (own_socket < 0 || 0 != bind(own_socket, (const struct sockaddr *) &name, sizeof(name))) {
        mca_coll_gpu_fail("creating a socket in /dev/shm: %s", strerror(errno));
        mca_coll_gpu_postbox_close();
        return OMPI_ERROR;
    }
    return OMPI_SUCCESS;
}

int mca_coll_gpu_postbox_open(mca_coll_gpu_address_t *address)
{
    opal_mutex_lock(&lock);
    const int rc = own_socket >= 0 ? OMPI_SUCCESS : create();

    *address = own_address;
    opal_mutex_unlock(&lock);
    return rc;
}

void mca_coll_gpu_postbox_close(void)
{
    for (letter_t *letter; NULL != (letter = collected); free(letter)) {
        collected = letter->next;
        close(letter->file);
    }
    if (own_socket >= 0) {
        close(own_socket);
        unlink(socket_of(own_address).sun_path);
    }
    if ('\0' != directory[0]) {
        rmdir(directory);
    }
    own_socket = -1;
    own_address = (mca_coll_gpu_address_t){0};
    directory[0] = '\0';
}

uint64_t mca_coll_gpu_postbox_new_key(void)
{
    static _Atomic uint64_t last;

    return ++last;
}

bool mca_coll_gpu_postbox_send(mca_coll_gpu_address_t to, uint64_t key, int file, int *rc)
{
    struct sockaddr_un name = socket_of(to);
    label_t label = {own_address, key};
    control_t control = {.header = {.cmsg_len = CMSG_LEN(sizeof(file)),
                                    .cmsg_level = SOL_SOCKET,
                                    .cmsg_type = SCM_RIGHTS}};
    struct iovec data = {&label, sizeof(label)};
    const struct msghdr message = {.msg_name = &name,
                                   .msg_namelen = sizeof(name),
                                   .msg_iov = &data,
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = sizeof(control)};

    memcpy(CMSG_DATA(&control.header), &file, sizeof(file));
    if (sendmsg(own_socket, &message, MSG_NOSIGNAL) >= 0) {
        return true;
    }
    /* The kernel limits the messages in a socket, and the descriptors in all sockets of a user. */
    if (EAGAIN == errno || EINTR == errno || ETOOMANYREFS == errno) {
        mca_coll_gpu_postbox_collect();
        return false;
    }
    *rc = mca_coll_gpu_fail("sending to %s: %s", name.sun_path, strerror(errno));
    return true;
}

/* Returns whether there was a message. If we have no room for its descriptor, that is lost. */
static bool receive(void)
{
    letter_t letter = {.next = collected};
    control_t control;
    struct iovec data = {&letter.label, sizeof(letter.label)};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};

    if (recvmsg(own_socket, &message, MSG_CMSG_CLOEXEC) < 0) {
        return false;
    }
    if (message.msg_controllen >= CMSG_LEN(sizeof(letter.file))) {
        letter_t *kept = malloc(sizeof(*kept));

        memcpy(&letter.file, CMSG_DATA(&control.header), sizeof(letter.file));
        if (NULL != kept) {
            *(collected = kept) = letter;
        } else {
            close(letter.file);
        }
    }
    return true;
}

void mca_coll_gpu_postbox_collect(void)
{
    opal_mutex_lock(&lock);
    while (own_socket >= 0 && receive()) {
    }
    opal_mutex_unlock(&lock);
}

int mca_coll_gpu_postbox_take(mca_coll_gpu_address_t from, uint64_t key)
{
    const label_t label = {from, key};
    letter_t **link = &collected;
    int file = -1;

    mca_coll_gpu_postbox_collect();
    opal_mutex_lock(&lock);
    while (NULL != *link && 0 != memcmp(&(*link)->label, &label, sizeof(label))) {
        link = &(*link)->next;
    }
    letter_t *letter = *link;

    if (NULL != letter) {
        *link = letter->next;
        file = letter->file;
        free(letter);
    }
    opal_mutex_unlock(&lock);
    return file;
}
