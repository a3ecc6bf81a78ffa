// A model built with STORE_HOOKS makes every call through one of these thunks, named for the register that holds the
// target. So no code without hooks can be entered unseen: not through a virtual call, nor where the linker has chosen
// a plain copy of a template. A computed goto comes here too, hence the care for the red zone and all registers.

#define STORE_SINK _ZN2tw6engine10store_sinkE

        .text

        .irp reg, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
        .globl __x86_indirect_thunk_\reg
        .hidden __x86_indirect_thunk_\reg
        .type __x86_indirect_thunk_\reg, @function
        .p2align 4
__x86_indirect_thunk_\reg:
        .cfi_startproc
        cmpq $0, %fs:STORE_SINK@tpoff
        je 1f
        cmpq %\reg, commonest_hook(%rip)
        je 1f
        leaq -128(%rsp), %rsp
        .cfi_adjust_cfa_offset 128
        pushq %\reg
        .cfi_adjust_cfa_offset 8
        call check_call
        leaq 136(%rsp), %rsp
        .cfi_adjust_cfa_offset -136
1:      jmp *%\reg
        .cfi_endproc
        .size __x86_indirect_thunk_\reg, . - __x86_indirect_thunk_\reg
        .endr

// The target is on the stack. Changes only the flags.
        .type check_call, @function
        .p2align 4
check_call:
        .cfi_startproc
        pushq %rax
        .cfi_adjust_cfa_offset 8
        pushq %rcx
        .cfi_adjust_cfa_offset 8
        movq 24(%rsp), %rax
        shrl $4, %eax
        andl $1023, %eax
        leaq tw_harmless_calls(%rip), %rcx
        movq (%rcx,%rax,8), %rax
        cmpq %rax, 24(%rsp)
        popq %rcx
        .cfi_adjust_cfa_offset -8
        popq %rax
        .cfi_adjust_cfa_offset -8
        jne 1f
        ret

1:      pushq %rbp
        .cfi_adjust_cfa_offset 8
        .cfi_rel_offset %rbp, 0
        movq %rsp, %rbp
        .cfi_def_cfa_register %rbp
        // The arguments end up in order, as an array.
        .irp reg, rax, r11, r10, r9, r8, rcx, rdx, rsi, rdi
        pushq %\reg
        .endr
        movq %rsp, %rsi
        movq 16(%rbp), %rdi
        subq $256, %rsp
        andq $-16, %rsp
        .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movaps %xmm\n, 16 * \n(%rsp)
        .endr
        call tw_inspect_call
        .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movaps 16 * \n(%rsp), %xmm\n
        .endr
        leaq -72(%rbp), %rsp
        .irp reg, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rax
        popq %\reg
        .endr
        popq %rbp
        .cfi_def_cfa %rsp, 8
        .cfi_restore %rbp
        ret
        .cfi_endproc
        .size check_call, . - check_call

// The first instruction of every function with hooks calls this, which is how such a function is known.
        .globl tw_instrumented
        .type tw_instrumented, @function
tw_instrumented:
        .cfi_startproc
        ret
        .cfi_endproc
        .size tw_instrumented, . - tw_instrumented

        .section .data.rel.ro, "aw"
        .p2align 3
commonest_hook:
        .quad __asan_store8_noabort

        .section .note.GNU-stack, "", @progbits
