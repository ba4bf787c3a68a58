/* Prints the name of each BPF hash map that evicts, and how many entries it has. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int bpf(enum bpf_cmd command, union bpf_attr *attributes) {
        return (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

static unsigned count_entries(int fd, unsigned most) {
        uint64_t key[8] = { 0 };
        union bpf_attr next = { .map_fd = (unsigned)fd, .next_key = (uintptr_t)key };
        unsigned count = 0;

        for (; count < most && bpf(BPF_MAP_GET_NEXT_KEY, &next) == 0; count++)
                next.key = (uintptr_t)key;
        return count;
}

int main(void) {
        for (uint32_t id = 0;;) {
                union bpf_attr next = { .start_id = id };
                struct bpf_map_info info = { 0 };

                if (bpf(BPF_MAP_GET_NEXT_ID, &next) < 0)
                        return EXIT_SUCCESS;
                id = next.next_id;
                int fd = bpf(BPF_MAP_GET_FD_BY_ID, &(union bpf_attr){ .map_id = id });
                union bpf_attr query = { .info = { (unsigned)fd, sizeof(info), (uintptr_t)&info } };
                if (fd < 0)
                        continue;
                if (bpf(BPF_OBJ_GET_INFO_BY_FD, &query) == 0 && info.type == BPF_MAP_TYPE_LRU_HASH &&
                    info.key_size <= 8 * sizeof(uint64_t))
                        printf("%s %u\n", info.name, count_entries(fd, info.max_entries));
                close(fd);
        }
}
