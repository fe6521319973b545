/* Every form of the streaming copy that this CPU has, between pages that fault. */
#include "unit.h"

#include "device/streaming.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LINE = 64,
    LONGEST = 5 * LINE, /* a head, a tail and several of the widest loads */
    UNTOUCHED = 0xff
};

static size_t page;
static unsigned char *source, *target; /* a page each */

static unsigned char *guarded_page(void)
{
    unsigned char *pages = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert_true(MAP_FAILED != pages);
    assert_int_equal(0, mprotect(pages + page, page, PROT_READ | PROT_WRITE));
    return pages + page;
}

static int map_pages(void **state)
{
    (void) state;
    page = (size_t) sysconf(_SC_PAGESIZE);
    source = guarded_page();
    target = guarded_page();
    for (size_t i = 0; i < page; ++i) {
        source[i] = (unsigned char) (i % 251);
    }
    memset(target, UNTOUCHED, page);
    return mprotect(source, page, PROT_READ);
}

static void check(const mca_coll_gpu_stream_form_t *form, size_t to, size_t from, size_t bytes)
{
    form->copy(target + to, source + from, bytes);
    int wrong = memcmp(target + to, source + from, bytes);

    memset(target + to, UNTOUCHED, bytes);
    wrong |= UNTOUCHED != target[0] || 0 != memcmp(target, target + 1, page - 1);
    if (0 != wrong) {
        fail_msg("%s: %zu bytes from offset %zu to offset %zu", form->name, bytes, from, to);
    }
}

static void check_form(const char *name)
{
    const mca_coll_gpu_stream_form_t *form = mca_coll_gpu_stream_forms();

    while (NULL != form->name && 0 != strcmp(name, form->name)) {
        ++form;
    }
    if (NULL == form->name) {
        skip();
        return;
    }
    for (size_t bytes = 0; bytes <= LONGEST; ++bytes) {
        for (size_t from = 0; from < LINE; ++from) {
            for (size_t to = 0; to < LINE; ++to) {
                check(form, to, from, bytes);
            }
            check(form, page - bytes - from, page - bytes, bytes);
            check(form, page - bytes, page - bytes - from, bytes);
        }
    }
    check(form, 0, 0, page);
}

TEST(the_avx512_form_copies_any_alignment_and_length)
{
    check_form("avx512");
}

TEST(the_avx2_form_copies_any_alignment_and_length)
{
    check_form("avx2");
}

TEST(the_sse41_form_copies_any_alignment_and_length)
{
    check_form("sse4.1");
}

TEST(the_portable_form_copies_any_alignment_and_length)
{
    check_form("portable");
}

TEST(the_widest_form_of_this_cpu_is_chosen)
{
    const char *widest = "portable";

#ifdef __x86_64__
    widest = __builtin_cpu_supports("sse4.1") ? "sse4.1" : widest;
    widest = __builtin_cpu_supports("avx2") ? "avx2" : widest;
    widest = __builtin_cpu_supports("avx512f") ? "avx512" : widest;
#endif
    assert_string_equal(widest, mca_coll_gpu_stream_forms()->name);
    check(&(mca_coll_gpu_stream_form_t){"chosen", mca_coll_gpu_stream_from}, 3, 1, page - 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_avx512_form_copies_any_alignment_and_length),
        cmocka_unit_test(the_avx2_form_copies_any_alignment_and_length),
        cmocka_unit_test(the_sse41_form_copies_any_alignment_and_length),
        cmocka_unit_test(the_portable_form_copies_any_alignment_and_length),
        cmocka_unit_test(the_widest_form_of_this_cpu_is_chosen),
    };

    return cmocka_run_group_tests(tests, map_pages, NULL);
}
