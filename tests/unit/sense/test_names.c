/* SPDX-License-Identifier: MIT */
#include <sys/stat.h>

#include "common/model/membership.h"
#include "sense/names.h"
#include "tests/unit/config/fixture.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "12345678-1234-1234-1234-123456789abc"
#define UNIT_UID "12345678_1234_1234_1234_123456789abc"
#define POD "/kubepods/burstable/pod" UID
#define CONTAINER POD "/" ID
#define TO_BATCH "[group batch]\ncgroups = pod:*/*\n" RULE("r") "targets = @batch\n"

static Identity container_of_pod(void) {
        return (Identity){ .pod_length = strlen(POD),
                           .container_length = strlen(CONTAINER),
                           .names = { "shop/web-1", "app" } };
}

static void expect_layout(const char *path, const Identity *above, RuntimeKind kind, const char *id) {
        RuntimeLayout layout = runtime_layout_of(path, above);

        assert_int_equal(layout.kind, kind);
        if (kind != RUNTIME_NONE)
                assert_string_equal(layout.id, id);
}

static void test_pods_under_both_drivers_and_in_all_classes(void **state) {
        (void)state;
        static const char *const paths[] = {
                "/kubepods/pod" UID,
                "/kubepods/burstable/pod" UID,
                "/kubepods/besteffort/pod" UID,
                "/kubepods.slice/kubepods-pod" UNIT_UID ".slice",
                "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" UNIT_UID ".slice",
                "/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod" UNIT_UID ".slice",
        };
        static const char *const containers[] = { ID, "cri-containerd-" ID ".scope", "crio-" ID ".scope",
                                                  "crio-" ID, "docker-" ID ".scope" };

        for (size_t i = 0; i < ELEMENTSOF(paths); i++) {
                Identity pod = { .pod_length = strlen(paths[i]) };

                expect_layout(paths[i], NULL, RUNTIME_POD, UID);
                assert_string_equal(pod_around(formatted("%s/" ID "/child", paths[i])).id, UID);
                for (size_t j = 0; j < ELEMENTSOF(containers); j++)
                        expect_layout(formatted("%s/%s", paths[i], containers[j]), &pod,
                                      RUNTIME_POD_CONTAINER, ID);
                expect_layout(formatted("%s/crio-conmon-" ID ".scope", paths[i]), &pod, RUNTIME_NONE, NULL);
        }
}

static void test_containers_outside_pods(void **state) {
        (void)state;
        Identity container = container_of_pod();

        expect_layout("/system.slice/docker-" ID ".scope", NULL, RUNTIME_DOCKER, ID);
        expect_layout("/docker/" ID, NULL, RUNTIME_DOCKER, ID);
        expect_layout("/machine.slice/libpod-" ID ".scope", NULL, RUNTIME_PODMAN, ID);
        expect_layout("/libpod_parent/libpod-" ID, NULL, RUNTIME_PODMAN, ID);
        expect_layout("/nomad.slice/share.slice/" UID ".my.task.scope", NULL, RUNTIME_NOMAD, "my.task");

        expect_layout("/machine.slice/libpod-conmon-" ID ".scope", NULL, RUNTIME_NONE, NULL);
        expect_layout("/system.slice/" UID ".task.scope", NULL, RUNTIME_NONE, NULL);
        expect_layout("/system.slice/pod" UID, NULL, RUNTIME_NONE, NULL);
        expect_layout(CONTAINER "/docker-" ID ".scope", &container, RUNTIME_NONE, NULL);
}

static void test_names_come_from_the_kubelets_logs(void **state) {
        (void)state;
        static const char *const folders[] = { "var", "var/log", "var/log/pods", "var/log/containers",
                                               ("var/log/pods/shop_web-1_" UID) };
        RuntimeLayout pod = runtime_layout_of(POD, NULL);
        RuntimeLayout container = runtime_layout_of(CONTAINER, &(Identity){ .pod_length = strlen(POD) });

        assert_string_equal(container_name_read(".", &pod).name, "");
        for (size_t i = 0; i < ELEMENTSOF(folders); i++)
                assert_int_equal(mkdir(folders[i], 0700), 0);
        write_file("var/log/containers/web-1_shop_side-car-" ID ".log", "");
        assert_string_equal(container_name_read(".", &pod).name, "shop/web-1");
        assert_string_equal(container_name_read(".", &container).name, "side-car");
}

static bool is_offered(const char *text, const Identity *identity) {
        return membership_of(load(formatted(BARE "%s" TO_BATCH, text)), CONTAINER, identity, 0).offered_to;
}

static void test_patterns_go_by_name(void **state) {
        (void)state;
        Identity identity = container_of_pod();

        assert_true(is_offered("[group never]\ncgroups = pod:other/web-1, container:ap\n", &identity));
        assert_false(is_offered("[group never]\ncgroups = pod:shop/web-*\n", &identity));
        assert_false(is_offered("[group protected]\ncgroups = container:app\n", &identity));
        assert_false(is_offered("", NULL));
}

static void test_a_label_counts_only_where_it_is_trusted(void **state) {
        (void)state;
        Identity identity = container_of_pod();

        strcpy(identity.label, "protected");
        assert_true(is_offered("", &identity));
        assert_true(is_offered("trust-labels = batch, never\n", &identity));
        assert_false(is_offered("trust-labels = protected\n", &identity));
}

static void test_a_critical_pod_is_protected_where_that_is_asked_for(void **state) {
        (void)state;
        Identity identity = container_of_pod();

        identity.is_critical = true;
        assert_true(is_offered("", &identity));
        assert_false(is_offered("[kubernetes]\nprotect-critical = yes\n", &identity));
}

static void test_a_name_that_may_protect_it_is_waited_for(void **state) {
        (void)state;
        Identity identity = container_of_pod();

        identity.names.container[0] = '\0';
        identity.awaits_container_name = true;
        assert_true(is_offered("", &identity));
        assert_false(is_offered("[group never]\ncgroups = container:vault\n", &identity));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_pods_under_both_drivers_and_in_all_classes),
                CONFIG_TEST(test_containers_outside_pods),
                CONFIG_TEST(test_names_come_from_the_kubelets_logs),
                CONFIG_TEST(test_patterns_go_by_name),
                CONFIG_TEST(test_a_label_counts_only_where_it_is_trusted),
                CONFIG_TEST(test_a_critical_pod_is_protected_where_that_is_asked_for),
                CONFIG_TEST(test_a_name_that_may_protect_it_is_waited_for),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
