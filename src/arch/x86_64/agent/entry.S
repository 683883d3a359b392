// Called by a stub, with its sdt_site in %rax. Above the return address the stub has put a
// word for the flags and the program's %rax, and above those lies the program's red zone.
// Lays the registers out as hit programs number them, and keeps all but %rax and the flags.

#define SITE_ADDRESS 40

        .text
        .globl  on_hit
        .hidden on_hit
        .type   on_hit, @function
        .balign 64
on_hit:
        endbr64
        push    $0
        push    SITE_ADDRESS(%rax)
        push    %r15
        push    %r14
        push    %r13
        push    %r12
        push    %r11
        push    %r10
        push    %r9
        push    %r8
        lea     10*8 + 3*8 + 128(%rsp), %r8
        push    %r8
        push    %rbp
        push    %rdi
        push    %rsi
        push    %rbx
        push    %rcx
        push    %rdx
        mov     17*8 + 2*8(%rsp), %rdx
        push    %rdx
        mov     %rax, %rdi
        mov     %rsp, %rsi
        call    handle_hit
        mov     1*8(%rsp), %rdx
        mov     2*8(%rsp), %rcx
        mov     4*8(%rsp), %rsi
        mov     5*8(%rsp), %rdi
        mov     8*8(%rsp), %r8
        mov     9*8(%rsp), %r9
        mov     10*8(%rsp), %r10
        mov     11*8(%rsp), %r11
        add     $18*8, %rsp
        ret
        .size   on_hit, . - on_hit

// The low half of %xmmN, for the N in %edi.
        .globl  vector_register
        .hidden vector_register
        .type   vector_register, @function
vector_register:
        .irp    n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movq    %xmm\n, %rax
        cmp     $\n, %edi
        je      1f
        .endr
1:      ret
        .size   vector_register, . - vector_register

// Clang clears large structures with it. No string instruction, since a hit may find the direction
// flag set.
        .globl  memset
        .hidden memset
        .type   memset, @function
memset:
        mov     %rdi, %rax
        jmp     2f
1:      mov     %sil, (%rdi,%rdx)
2:      sub     $1, %rdx
        jnc     1b
        ret
        .size   memset, . - memset

        .section .note.GNU-stack, "", @progbits
