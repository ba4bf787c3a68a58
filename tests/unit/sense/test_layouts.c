/* SPDX-License-Identifier: MIT */

/* Each runtime's cgroups and files, made up in a folder, as the sensor's tree and the shipped roles see them.
 */

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/protocol/json.h"
#include "sense/gaps.h"
#include "sense/naming.h"
#include "sense/pod_headroom.h"
#include "tests/unit/config/fixture.h"

#define UNUSED __attribute__((unused))

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define ROLE(name) "[daemon]\nrole = " name "\n"
#define SPARE_VAULT "[group never]\ncgroups += container:vault\n"

static Cgroupfs fs = { .mount = "cgroup" };
static Tree tree;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
ContainerName __real_container_name_read(const char *root, const RuntimeLayout *layout);
ContainerName __wrap_container_name_read(const char *root, const RuntimeLayout *layout);

ContainerName __wrap_container_name_read(const char *root UNUSED, const RuntimeLayout *layout) {
        return __real_container_name_read(".", layout);
}
// NOLINTEND(bugprone-reserved-identifier)

static void make_parents(const char *path) {
        for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
                assert_true(mkdir(formatted("%.*s", (int)(slash - path), path), 0700) == 0 ||
                            errno == EEXIST);
}

static void add_file(const char *path, const char *text) {
        make_parents(path);
        write_file(path, text);
}

static void add_cgroup(const char *path) {
        make_parents(formatted("cgroup%s/", path));
}

static void scan(const char *config) {
        fs.fd = open(fs.mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        assert_int_equal(tree_init(&tree, &fs, load(config)), 0);
        tree_look_up_names(&tree);
        tree_refresh_inherited(&tree);
}

static int teardown(void **state) {
        tree_deinit(&tree);
        close(fs.fd);
        return fixture_teardown(state);
}

static const Cgroup *cgroup_at(const char *path) {
        Slot slot = tree_find(&tree, path);

        assert_int_not_equal(slot, SLOT_NONE);
        return &tree.cgroups[slot];
}

static bool is_in(const char *path, unsigned group) {
        return cgroup_at(path)->membership.groups & BIT(group);
}

static bool is_target_of(const char *path, const char *rule) {
        return cgroup_at(path)->inherited.target_of & BIT(rule_named(tree.config, rule) - tree.config->rules);
}

static void add_podman_names(void) {
        add_file("var/lib/containers/storage/overlay-containers/volatile-containers.json",
                 "[{\"id\": \"" OTHER_ID "\", \"names\": [\"job\"]}, {\"id\": \"" ID
                 "\", \"names\": [\"vault\"]}]");
}

static void expect_only_vault_spared(const char *vault, const char *job) {
        add_cgroup(vault);
        add_cgroup(job);
        scan(ROLE("server") SPARE_VAULT);

        assert_string_equal(names_of(cgroup_at(vault)->identity).container, "vault");
        assert_string_equal(names_of(cgroup_at(job)->identity).container, "job");
        assert_true(is_target_of(job, "last-resort"));
        for (Slot slot = tree_find(&tree, vault); slot != SLOT_NONE; slot = tree.cgroups[slot].parent)
                assert_int_equal(tree.cgroups[slot].inherited.target_of, 0);
}

static void test_quadlet_container_is_spared_by_name(void **state UNUSED) {
        add_podman_names();
        add_cgroup("/system.slice/vault.service/runtime");
        expect_only_vault_spared("/system.slice/vault.service/libpod-payload-" ID,
                                 "/system.slice/job.service/libpod-payload-" OTHER_ID);
}

static void test_podman_container_in_a_pod_without_systemd_is_spared_by_name(void **state UNUSED) {
        add_podman_names();
        expect_only_vault_spared("/libpod_parent/" OTHER_ID "/libpod-" ID, "/libpod_parent/libpod-" OTHER_ID);
}

static void test_nerdctl_container_is_spared_by_name(void **state UNUSED) {
        add_file("var/lib/nerdctl/1935db59/names/default/job", OTHER_ID);
        add_file("var/lib/nerdctl/1935db59/names/default/vault", ID);
        expect_only_vault_spared("/system.slice/nerdctl-" ID ".scope",
                                 "/system.slice/nerdctl-" OTHER_ID ".scope");
}

static void test_lxc_container_is_spared_by_name(void **state UNUSED) {
        expect_only_vault_spared("/lxc.payload.vault", "/lxc.payload.job");
}

static void test_name_that_is_too_long_is_not_cut_short(void **state UNUSED) {
        const char *path = formatted("/lxc.payload.%s", repeated('a', CONTAINER_NAME_MAX));

        add_cgroup(path);
        scan(ROLE("server"));
        assert_string_equal(names_of(cgroup_at(path)->identity).container, "");
}

static void test_proxmox_container_is_one_batch_workload(void **state UNUSED) {
        add_cgroup("/lxc/103/ns/init.scope");
        add_cgroup("/lxc/103/ns/system.slice/relief-gateway.service");
        add_cgroup("/lxc/104/ns");
        add_cgroup("/lxc.monitor/103");
        scan(ROLE("container-host") "[group protected]\ncgroups += container:104\n");

        assert_true(is_in("/lxc/103", GROUP_BATCH) && is_target_of("/lxc/103", "io"));
        assert_false(is_target_of("/lxc/103/ns", "io") || is_target_of("/lxc", "io"));
        assert_false(is_target_of("/lxc/104", "io"));
        assert_true(is_in("/lxc.monitor/103", GROUP_NEVER));
}

static void test_container_host_knows_the_work_of_each_runtime(void **state UNUSED) {
        static const char *const work[] = {
                "/libpod_parent/libpod-" ID,
                "/libpod_parent/" OTHER_ID "/libpod-" ID,
                "/system.slice/system.slice:docker:v3ka0x9ozr1jbgwtn5e7mqy2d",
                "/system.slice/job.service/libpod-payload-" ID,
                "/docker/" ID,
                "/docker/buildkit/v3ka0x9ozr1jbgwtn5e7mqy2d",
        };

        for (size_t i = 0; i < ELEMENTSOF(work); i++)
                add_cgroup(work[i]);
        add_cgroup("/libpod_parent/conmon");
        scan(ROLE("container-host"));

        for (size_t i = 0; i < ELEMENTSOF(work); i++)
                if (!is_target_of(work[i], "io") || !is_in(work[i], GROUP_BATCH) ||
                    cgroup_at(work[i])->inherited.allowed_actions != UINT64_MAX ||
                    !(cgroup_at(work[i])->traits & TRAIT_CONTAINER))
                        fail_msg("%s is not a container that gives way", work[i]);
        assert_false(is_target_of("/docker/buildkit", "io"));
        assert_true(is_in("/libpod_parent/conmon", GROUP_NEVER));
}

#define DOCKER(id) "/system.slice/docker-" id ".scope"
#define PODMAN(id) "/machine.slice/libpod-" id ".scope"

static void add_docker_container(const char *image, const char *labels) {
        add_cgroup(DOCKER(ID));
        add_file("var/lib/docker/containers/" ID "/config.v2.json",
                 formatted("{\"Name\": \"/db\", \"Config\": {\"Image\": \"%s\", \"Labels\": {%s}}}", image,
                           labels));
}

/* By a reload, so the runtime's files are not read again. */
static bool is_protected_by(const char *path, const char *pattern) {
        tree_set_config(&tree,
                        load(formatted(ROLE("container-host") "[group protected]\ncgroups = %s\n", pattern)));
        return is_in(path, GROUP_PROTECTED);
}

static void test_container_is_selected_by_any_label(void **state UNUSED) {
        add_docker_container(
                "redis", "\"com.docker.compose.project\": \"shop\", \"dir\": \"/srv/a\", \"empty\": \"\"");
        scan(ROLE("container-host"));

        assert_true(is_protected_by(DOCKER(ID), "label:com.docker.compose.project=shop"));
        assert_true(is_protected_by(DOCKER(ID), "Label:dir=*"));
        assert_true(is_protected_by(DOCKER(ID), "label:empty="));
        assert_false(is_protected_by(DOCKER(ID),
                                     "label:com.docker.compose.project=sho, label:project=shop, label:no=*"));
}

static void test_container_is_selected_by_its_image(void **state) {
        static const struct {
                const char *image, *matches, *misses;
        } cases[] = {
                { "redis", "redis:latest", "redis:7" },
                { "redis:7", "docker.io/library/redis", "red" },
                { "docker.io/library/redis:7", "redis:7*", "redis:latest" },
                { "docker.io/acme/redis:7@sha256:00", "acme/redis:7", "redis" },
                { "example.com:5000/a/redis", "example.com:5000/*", "example.com" },
                { "example.com/redis:7", "*/redis", "redis" },
        };

        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                if (i > 0)
                        assert_int_equal(teardown(state) + fixture_setup(state), 0);
                add_docker_container(cases[i].image, "");
                scan(ROLE("container-host"));
                if (!is_protected_by(DOCKER(ID), formatted("image:%s", cases[i].matches)) ||
                    is_protected_by(DOCKER(ID), formatted("image:%s", cases[i].misses)))
                        fail_msg("%s", cases[i].image);
        }
}

static void test_podman_labels_come_from_its_sqlite_database(void **state UNUSED) {
        sqlite3 *database;

        add_podman_names();
        add_cgroup(PODMAN(ID));
        add_cgroup(PODMAN(OTHER_ID));
        assert_int_equal(sqlite3_open("var/lib/containers/storage/db.sql", &database), SQLITE_OK);
        assert_int_equal(
                sqlite3_exec(
                        database,
                        "CREATE TABLE ContainerConfig(ID TEXT PRIMARY KEY, Name TEXT, PodID TEXT, JSON TEXT);"
                        "INSERT INTO ContainerConfig VALUES('" ID
                        "', 'vault', NULL, CAST('{\"labels\": {\"tier\": \"gold\"},"
                        "\"rootfsImageName\": \"docker.io/library/vault:1\", \"restart_policy\": \"always\"}' AS BLOB))",
                        NULL, NULL, NULL),
                SQLITE_OK);
        sqlite3_close(database);
        scan(ROLE("container-host"));

        assert_true(is_protected_by(PODMAN(ID), "label:tier=gold") &&
                    is_protected_by(PODMAN(ID), "image:vault"));
        assert_false(is_protected_by(PODMAN(OTHER_ID), "label:tier=gold"));
        assert_int_equal(cgroup_at(PODMAN(ID))->identity->restart, RESTART_ALWAYS);
        assert_int_equal(cgroup_at(PODMAN(OTHER_ID))->identity->restart, RESTART_UNKNOWN);
}

static const char *gaps_with(const char *text) {
        tree_set_config(&tree, load(text));
        json_auto_t *gaps = gaps_json(&tree);

        return formatted("%s%s", string_at(json_array_get(gaps, 0), "message"),
                         string_at(json_array_get(gaps, 1), "message"));
}

static void test_protection_that_does_nothing_is_told(void **state UNUSED) {
        add_docker_container("redis", "\"reliefd/group\": \"protected\"");
        scan(ROLE("container-host"));

        assert_contains(gaps_with(ROLE("container-host")),
                        "reliefd/group=protected of container:db is ignored");
        assert_contains(gaps_with(ROLE("container-host")), "protect nothing: memory, cache, io, cpu.");
        assert_string_equal(gaps_with(ROLE("container-host") "trust-labels = protected\n"), "");
        assert_contains(gaps_with(BARE), "No rule watches anything");
}

#define UID "12345678-1234-1234-1234-123456789abc"
#define POD_SLICE(qos) "kubepods-" qos "pod12345678_1234_1234_1234_123456789abc.slice"
#define DETACHED(qos, id) "/system.slice/" POD_SLICE(qos) ":cri-containerd:" id

static void test_detached_containers_are_classed_by_their_pods_quality_of_service(void **state UNUSED) {
        static const char *const guaranteed = DETACHED("", ID), *const burstable = DETACHED("burstable-", ID);
        static const char *const best_effort = "/kubelet-" POD_SLICE("besteffort-") ":crio:" ID;

        add_cgroup(guaranteed);
        add_cgroup(burstable);
        add_cgroup(best_effort);
        scan(ROLE("kubernetes"));

        assert_true(is_in(guaranteed, GROUP_PROTECTED) && cgroup_at(guaranteed)->membership.watched_by);
        assert_int_equal(cgroup_at(guaranteed)->inherited.target_of, 0);
        assert_true(is_target_of(burstable, "io") && !is_in(burstable, GROUP_BATCH));
        assert_true(is_target_of(best_effort, "io") && is_in(best_effort, GROUP_BATCH));
        assert_true(cgroup_at(best_effort)->traits & TRAIT_POD);
        assert_string_equal(pod_around(best_effort).id, UID);
}

static void add_detached_pod(void) {
        add_cgroup("/kubepods.slice/kubepods-besteffort.slice/" POD_SLICE("besteffort-"));
        add_cgroup(DETACHED("besteffort-", ID));
        add_cgroup(DETACHED("besteffort-", OTHER_ID));
        add_file("var/log/pods/shop_web-1_" UID "/app/0.log", "");
        add_file("var/log/containers/web-1_shop_app-" ID ".log", "");
}

static void test_detached_containers_have_their_pods_name(void **state UNUSED) {
        add_detached_pod();
        scan(ROLE("kubernetes") "[group never]\ncgroups += pod:shop/web-*\n");

        assert_string_equal(names_of(cgroup_at(DETACHED("besteffort-", ID))->identity).container, "app");
        assert_true(is_in(DETACHED("besteffort-", ID), GROUP_NEVER));
        assert_true(is_in(DETACHED("besteffort-", OTHER_ID), GROUP_NEVER));
}

static void ignore_change(void *userdata UNUSED) {
}

static void test_detached_containers_of_a_critical_pod_are_protected(void **state UNUSED) {
        static Naming naming = { .tree = &tree, .on_change = ignore_change };

        add_detached_pod();
        scan(ROLE("kubernetes"));
        naming_mark_pod(&naming, &(PodMark){ .uid = UID, .is_critical = true });

        assert_true(is_in(DETACHED("besteffort-", ID), GROUP_PROTECTED));
        assert_true(is_in(DETACHED("besteffort-", OTHER_ID), GROUP_PROTECTED));
}

static void test_static_pod_is_protected_without_the_api_server(void **state UNUSED) {
        static Naming naming = { .tree = &tree, .on_change = ignore_change };
        static const char *const etcd = "/kubepods/burstable/pod0123456789abcdef0123456789abcdef/" ID;

        add_cgroup(etcd);
        scan(ROLE("kubernetes"));
        assert_int_equal(cgroup_at(etcd)->membership.offered_to, 0);
        naming_mark_pod(&naming, &(PodMark){ .uid = "0123456789abcdef0123456789abcdef" });
        assert_int_equal(cgroup_at(etcd)->membership.offered_to, 0);
}

static void test_node_daemons_of_each_distribution_are_spared(void **state UNUSED) {
        static const char *const watched[] = {
                "/podruntime/kubelet",
                "/podruntime/etcd",
                "/system.slice/snap.microk8s.daemon-kubelite.service",
                "/system.slice/k0sworker.service",
                "/system.slice/k0scontroller.service",
                "/system.slice/k3s.service",
                "/system.slice/k3s-agent.service",
                "/system.slice/rke2-server.service",
                "/system.slice/rke2-agent.service",
        };

        for (size_t i = 0; i < ELEMENTSOF(watched); i++)
                add_cgroup(watched[i]);
        add_cgroup("/init");
        add_cgroup("/system/apid");
        scan(ROLE("kubernetes"));

        for (size_t i = 0; i < ELEMENTSOF(watched); i++)
                if (!cgroup_at(watched[i])->membership.watched_by ||
                    cgroup_at(watched[i])->membership.offered_to)
                        fail_msg("%s is not protected", watched[i]);
        assert_true(is_in("/init", GROUP_NEVER) && is_in("/system/apid", GROUP_NEVER));
}

static Host host_with_pods_limit(const char *limit) {
        Host host = { .ram_bytes = GIB(8), .headroom_bytes = GIB(3) };

        add_file("cgroup/kubepods.slice/memory.max", limit);
        pod_headroom_apply(&tree, &host);
        return host;
}

static void test_limit_of_all_pods_is_a_headroom_of_its_own(void **state UNUSED) {
        add_file("cgroup/kubepods.slice/memory.current", "4294967296\n");
        add_file("cgroup/kubepods.slice/memory.stat",
                 "anon 1\ninactive_file 209715200\nactive_file 104857600\n");
        scan(ROLE("kubernetes") "[kubernetes]\nreserve = 100M\n");

        Host host = host_with_pods_limit("4294967296\n");
        assert_int_equal(host.pods, tree_find(&tree, "/kubepods.slice"));
        assert_int_equal(host.pods_pool.size_bytes, GIB(4));
        assert_int_equal(host.pods_pool.headroom_bytes, MIB(200));
        assert_int_equal(host.headroom_bytes, GIB(3) - MIB(100));
        assert_int_equal(host_with_pods_limit("8000000000\n").pods, SLOT_ROOT);
        assert_int_equal(host_with_pods_limit("max\n").pods, SLOT_ROOT);
}

#define LAYOUT_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, teardown)

int main(void) {
        const struct CMUnitTest tests[] = {
                LAYOUT_TEST(test_quadlet_container_is_spared_by_name),
                LAYOUT_TEST(test_podman_container_in_a_pod_without_systemd_is_spared_by_name),
                LAYOUT_TEST(test_nerdctl_container_is_spared_by_name),
                LAYOUT_TEST(test_lxc_container_is_spared_by_name),
                LAYOUT_TEST(test_name_that_is_too_long_is_not_cut_short),
                LAYOUT_TEST(test_proxmox_container_is_one_batch_workload),
                LAYOUT_TEST(test_container_host_knows_the_work_of_each_runtime),
                LAYOUT_TEST(test_detached_containers_are_classed_by_their_pods_quality_of_service),
                LAYOUT_TEST(test_detached_containers_have_their_pods_name),
                LAYOUT_TEST(test_detached_containers_of_a_critical_pod_are_protected),
                LAYOUT_TEST(test_container_is_selected_by_any_label),
                LAYOUT_TEST(test_container_is_selected_by_its_image),
                LAYOUT_TEST(test_podman_labels_come_from_its_sqlite_database),
                LAYOUT_TEST(test_protection_that_does_nothing_is_told),
                LAYOUT_TEST(test_static_pod_is_protected_without_the_api_server),
                LAYOUT_TEST(test_node_daemons_of_each_distribution_are_spared),
                LAYOUT_TEST(test_limit_of_all_pods_is_a_headroom_of_its_own),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
