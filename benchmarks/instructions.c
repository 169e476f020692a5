/* A plugin for qemu 7.2 that counts a 64-bit ARM guest's instructions, and prints the count at each getppid().
   Debian ships no qemu-plugin.h, so the few functions that it uses are declared here. */
#include <inttypes.h>
#include <stdio.h>

enum { INLINE_ADD_U64 = 0, ARM64_GETPPID = 173 };

size_t qemu_plugin_tb_n_insns(const void *block);
void qemu_plugin_register_vcpu_tb_exec_inline(void *block, int operation, void *counter, uint64_t amount);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, void (*)(uint64_t, unsigned, int64_t, int64_t));

int qemu_plugin_version = 1;
static uint64_t count;

static void translated(uint64_t id, void *block) {
    qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD_U64, &count, qemu_plugin_tb_n_insns(block));
}

static void returned(uint64_t id, unsigned cpu, int64_t call, int64_t result) {
    if (call == ARM64_GETPPID) {
        printf("%" PRIu64 "\n", count);
        fflush(stdout);
    }
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_vcpu_syscall_ret_cb(id, returned);
    return 0;
}
