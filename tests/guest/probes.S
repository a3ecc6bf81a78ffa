// See probes.hpp.
#define YMM 0
#define X87 512
#define RED_ZONE 640
#define INTEGER 768
#define FLAGS 888
#define MXCSR 896
#define X87_CONTROL 900
#define STATE_BYTES 904
#define SIXTEEN 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define INTEGERS rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15

	.macro	label name
	.globl	\name
\name:
	.endm

	.text
label hold_state
	.irp	register, rbx, rbp, r12, r13, r14, r15
	pushq	%\register
	.endr
	leaq	hold_loop(%rip), %rax
	movq	%rax, hold_next(%rip)
	pushq	probe_in + FLAGS(%rip)
	popfq
	.irp	i, SIXTEEN
	vmovdqu	probe_in + YMM + 32 * \i(%rip), %ymm\i
	movq	probe_in + RED_ZONE + 8 * \i(%rip), %rax
	movq	%rax, 8 * \i - 128(%rsp)
	.endr
	.irp	i, 7, 6, 5, 4, 3, 2, 1, 0
	fldt	probe_in + X87 + 16 * \i(%rip)
	.endr
	fldcw	probe_in + X87_CONTROL(%rip)
	ldmxcsr	probe_in + MXCSR(%rip)
	.set	slot, 0
	.irp	register, INTEGERS
	movq	probe_in + INTEGER + slot(%rip), %\register
	.set	slot, slot + 8
	.endr
	// An instruction that was skipped or repeated would leave rax changed. The emulator interrupts only at jumps.
label hold_loop
	leaq	1(%rax), %rax
	jmp	1f
1:	leaq	-1(%rax), %rax
	jmp	*hold_next(%rip)
label hold_exit
	.set	slot, 0
	.irp	register, INTEGERS
	movq	%\register, probe_out + INTEGER + slot(%rip)
	.set	slot, slot + 8
	.endr
	.irp	i, SIXTEEN
	vmovdqu	%ymm\i, probe_out + YMM + 32 * \i(%rip)
	movq	8 * \i - 128(%rsp), %rax
	movq	%rax, probe_out + RED_ZONE + 8 * \i(%rip)
	.endr
	pushfq
	popq	probe_out + FLAGS(%rip)
	stmxcsr	probe_out + MXCSR(%rip)
	fnstcw	probe_out + X87_CONTROL(%rip)
	.irp	i, 0, 1, 2, 3, 4, 5, 6, 7
	fstpt	probe_out + X87 + 16 * \i(%rip)
	.endr
	cld
	fninit
	ldmxcsr	default_mxcsr(%rip)
	vzeroupper
	.irp	register, r15, r14, r13, r12, rbp, rbx
	popq	%\register
	.endr
	ret

label clobber_state
	.irp	i, SIXTEEN
	vpcmpeqd %ymm\i, %ymm\i, %ymm\i
	movq	$-1, 8 * \i - 128(%rsp)
	.endr
	.rept	8
	fldpi
	.endr
	fninit
	.irp	register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	orq	$-1, %\register
	.endr
	ret

label count_down
	.cfi_startproc
1:	decq	%rdi
	jnz	1b
	ret
	.cfi_endproc
label count_down_end

label count_down_stepped
	pushfq
	orl	$0x100, (%rsp)
	popfq
label stepped_loop
	decq	%rdi
	jnz	stepped_loop
	pushfq
	andl	$~0x100, (%rsp)
	popfq
label stepped_end
	ret

label count_down_in_rseq
	leaq	rseq_descriptor(%rip), %rax
	movq	%rax, (%rsi)
label rseq_loop
	decq	%rdi
	jg	rseq_loop
label rseq_end
	ret
	.long	0x53053053	// glibc's signature, which must come before an abort handler.
rseq_abort:
	jmp	count_down_in_rseq

label compat_start
	movq	%rsp, %r8
	leaq	.Lcompat_back(%rip), %rax
	movl	%eax, .Lcompat_jump + 1(%rip)
	leaq	.Lcompat_loop(%rip), %rax
	// Not a far return, whose read of the stack QEMU 7.2 takes for the kernel's.
	movl	%eax, -8(%rsp)
	movw	$0x23, -4(%rsp)
	ljmp	*-8(%rsp)
	.code32
label compat_loop
.Lcompat_loop:
	decl	%edi
	jnz	.Lcompat_loop
.Lcompat_jump:
	ljmp	$0x33, $0
	.code64
label compat_back
.Lcompat_back:
	movq	%r8, %rsp
	ret
label compat_end

	.data
	.balign	32
rseq_descriptor:
	.long	0, 0
	.quad	rseq_loop, rseq_end - rseq_loop, rseq_abort
default_mxcsr:
	.long	0x1f80

	.bss
	.balign	8
label hold_next
	.zero	8
label probe_in
	.zero	STATE_BYTES
label probe_out
	.zero	STATE_BYTES

	.section .note.GNU-stack, "", @progbits
