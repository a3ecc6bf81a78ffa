// Entered between any two instructions, with every register live and the return address in the mailbox.
#include "kmod/tw_preempt.h"

#define RED_ZONE 128
#define PAGE 4096
#define XSAVE_HEADER 512

	.macro	save register
	pushq	\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
	.endm

	.macro	restore register
	popq	\register
	.cfi_adjust_cfa_offset -8
	.cfi_restore \register
	.endm

	.text
	.globl	tw_trampoline, tw_trampoline_end
	.hidden	tw_trampoline, tw_trampoline_end
	.type	tw_trampoline, @function
	.balign	16
tw_trampoline:
	// The canonical frame address is the interrupted stack pointer. As a signal frame, its return address is the
	// next instruction to run, and an unwinder must not look at the one before it.
	.cfi_startproc simple
	.cfi_signal_frame
	.cfi_def_cfa %rsp, 0
	.cfi_undefined %rip
	leaq	-(RED_ZONE + 8)(%rsp), %rsp	// Unlike sub, lea keeps the flags.
	.cfi_adjust_cfa_offset RED_ZONE + 8
	pushfq
	.cfi_adjust_cfa_offset 8
	save	%rax
	movq	tw_mailbox@gottpoff(%rip), %rax
	movq	%fs:TW_PREEMPT_MAILBOX_IP(%rax), %rax
	movq	%rax, 16(%rsp)
	.cfi_offset %rip, -(RED_ZONE + 8)
	.irp	register, %rcx, %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11, %rbp
	save	\register
	.endr
	movq	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	movq	%rax, %rsi
	cld

	// The area can be larger than a stack's guard, so touch each page on the way down.
	movq	%rsp, %rax
	subq	tw_trampoline_xsave_bytes(%rip), %rax
	andq	$-64, %rax
1:	leaq	-PAGE(%rsp), %rcx
	cmpq	%rax, %rcx
	cmovbq	%rax, %rcx
	movq	%rcx, %rsp
	movq	$0, (%rsp)
	ja	1b

	// xsave writes only part of the header, and xrstor faults on rubbish in the rest.
	.irp	offset, 0, 8, 16, 24, 32, 40, 48, 56
	movq	$0, XSAVE_HEADER + \offset(%rsp)
	.endr
	movl	$-1, %eax
	movl	$-1, %edx
	xsave64	(%rsp)

	// Compiled code expects an empty x87 stack and default rounding, and SSE is slow beside dirty upper halves.
	fninit
	ldmxcsr	default_mxcsr(%rip)
	cmpb	$0, tw_trampoline_has_avx(%rip)
	je	2f
	vzeroupper
2:	movq	tw_mailbox@gottpoff(%rip), %rax
	movl	%fs:TW_PREEMPT_MAILBOX_CAUSE(%rax), %edi
	call	tw_trampoline_handler@PLT

	movl	$-1, %eax
	movl	$-1, %edx
	xrstor64 (%rsp)
	movq	%rbp, %rsp
	.cfi_def_cfa_register %rsp
	// From here to the return, the module holds off because of where the instruction pointer is.
	movq	tw_mailbox@gottpoff(%rip), %rax
	andl	$~TW_PREEMPT_MASKED, %fs:TW_PREEMPT_MAILBOX_STATE(%rax)
	.irp	register, %rbp, %r11, %r10, %r9, %r8, %rdi, %rsi, %rdx, %rcx, %rax
	restore	\register
	.endr
	popfq
	.cfi_adjust_cfa_offset -8
	ret	$RED_ZONE
	.cfi_endproc
tw_trampoline_end:
	.size	tw_trampoline, . - tw_trampoline

	.section .rodata
	.balign	4
default_mxcsr:
	.long	0x1f80

	.bss
	.globl	tw_trampoline_xsave_bytes, tw_trampoline_has_avx
	.hidden	tw_trampoline_xsave_bytes, tw_trampoline_has_avx
	.balign	8
tw_trampoline_xsave_bytes:
	.zero	8
tw_trampoline_has_avx:
	.zero	1

	.section .tbss, "awT", @nobits
	.globl	tw_mailbox
	.hidden	tw_mailbox
	.type	tw_mailbox, @tls_object
	.balign	16
tw_mailbox:
	.zero	16
	.size	tw_mailbox, 16

	.section .note.GNU-stack, "", @progbits
