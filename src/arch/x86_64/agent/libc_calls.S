// Where libc comes before a system call that may matter to the agent; see libc_hooks.h. The
// registers are set for the call, and %rcx points at its `syscall` instruction. That instruction
// overwrites %rcx and %r11 anyway, so both are free.

#include <sys/syscall.h>

// Their header is not for assemblers.
#define CLONE_VM 0x100
#define CLONE_VFORK 0x4000
#define CLONE_SETTLS 0x80000

        .text
        .globl  on_system_call
        .hidden on_system_call
        .type   on_system_call, @function
on_system_call:
        endbr64
        .irp    number, SYS_prctl, SYS_seccomp, SYS_execve, SYS_execveat
        cmp     $\number, %eax
        je      perform
        .endr
        cmp     $(SYS_vfork), %eax
        je      share_storage
        cmp     $(SYS_clone), %eax
        jne     pass
        mov     %edi, %r11d
        and     $(CLONE_VM | CLONE_SETTLS), %r11d
        cmp     $(CLONE_VM), %r11d
        je      share_storage
pass:
        notrack jmp *%rcx

// Keeps every register but %rcx and %r11.
        .macro  tally change
        lea     -128(%rsp), %rsp
        .irp    register, rax, rdi, rsi, rdx, r10, r8, r9, rbp
        push    %\register
        .endr
        mov     %rsp, %rbp
        and     $-16, %rsp
        mov     $\change, %edi
        call    count_sharers
        mov     %rbp, %rsp
        .irp    register, rbp, r9, r8, r10, rdx, rsi, rdi, rax
        pop     %\register
        .endr
        lea     128(%rsp), %rsp
        .endm

// The child will run on this thread's thread-local storage, and perhaps on its stack, so nothing
// can be kept on that. Neither call has a sixth argument, which leaves %r9.
share_storage:
        lea     2(%rcx), %r9
        tally   1
        cmp     $(SYS_vfork), %eax
        je      1f
        test    $(CLONE_VFORK), %edi
        jnz     1f
        // The two go on side by side, and nothing tells when the child has gone.
        syscall
        test    %rax, %rax
        jns     3f
        jmp     2f
        // The parent wakes once the child has gone.
1:      syscall
        test    %rax, %rax
        jz      3f
2:      tally   -1
3:      notrack jmp *%r9

perform:
        lea     -128(%rsp), %rsp
        push    %rcx
        push    %rbp
        mov     %rsp, %rbp
        .irp    register, r9, r8, r10, rdx, rsi, rdi
        push    %\register
        .endr
        mov     %eax, %edi
        mov     %rsp, %rsi
        and     $-16, %rsp
        cmp     $(SYS_prctl), %eax
        je      4f
        cmp     $(SYS_seccomp), %eax
        je      4f
        call    perform_exec
        jmp     5f
4:      call    perform_restriction
5:      lea     -6*8(%rbp), %rsp
        .irp    register, rdi, rsi, rdx, r10, r8, r9, rbp, rcx
        pop     %\register
        .endr
        lea     128(%rsp), %rsp
        add     $2, %rcx
        notrack jmp *%rcx
        .size   on_system_call, . - on_system_call

        .globl  relay_room
        .hidden relay_room
        .balign 16
relay_room:
        .skip   512, 0xcc

        .section .note.GNU-stack, "", @progbits
