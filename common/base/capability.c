/* SPDX-License-Identifier: MIT */
#include "common/base/capability.h"

#include <sys/syscall.h>
#include <unistd.h>

typedef struct Capabilities {
        struct __user_cap_header_struct header;
        struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3];
} Capabilities;

static Capabilities read_capabilities(void) {
        Capabilities own = { .header.version = _LINUX_CAPABILITY_VERSION_3 };

        syscall(SYS_capget, &own.header, own.words);
        return own;
}

bool capability_is_effective(int capability) {
        return read_capabilities().words[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

void capability_drop(int capability) {
        Capabilities own = read_capabilities();
        struct __user_cap_data_struct *word = &own.words[CAP_TO_INDEX(capability)];

        word->effective &= ~CAP_TO_MASK(capability);
        word->permitted &= ~CAP_TO_MASK(capability);
        word->inheritable &= ~CAP_TO_MASK(capability);
        syscall(SYS_capset, &own.header, own.words);
}
