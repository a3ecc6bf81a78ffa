// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The control-flow variation: whether a thread may be moved now, and the move. */
#include <linux/ptrace.h>
#include <linux/rseq.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include <asm/irq_regs.h>
#include <asm/prctl.h>

#include "line.h"

/* The trampoline returns to an address that no call put on the shadow stack. */
bool tw_has_shadow_stack(void)
{
#ifdef CONFIG_X86_USER_SHADOW_STACK
	return current->thread.features & ARCH_SHSTK_SHSTK;
#else
	return false;
#endif
}

/*
 * The kernel restarts a restartable sequence only if it finds the instruction
 * pointer inside it, so a detour would silently break its atomicity.
 */
static bool may_be_in_rseq_section(unsigned long ip)
{
#ifdef CONFIG_RSEQ
	struct rseq_cs section;
	u64 address;

	if (!current->rseq)
		return false;
	if (!copy_from_user_nofault(&address, &current->rseq->rseq_cs,
				    sizeof(address))) {
		if (!address)
			return false;
		if (!copy_from_user_nofault(&section, u64_to_user_ptr(address),
					    sizeof(section)))
			return ip - section.start_ip < section.post_commit_offset;
	}
	/*
	 * A page is out, or unmapped by NUMA balancing, and a spinning thread
	 * would never bring it back. The kernel's own rseq code reads both on
	 * the way to user mode, where it can take the fault.
	 */
	set_thread_flag(TIF_NOTIFY_RESUME);
	return true;
#else
	return false;
#endif
}

static bool can_redirect(struct tw_line *line, struct pt_regs *regs)
{
	if (!regs || !user_mode(regs) || !user_64bit_mode(regs))
		return false;
	/* A debugger is stepping, and must not find itself in the trampoline. */
	if (regs->flags & X86_EFLAGS_TF)
		return false;
	if (READ_ONCE(line->mailbox->state) & TW_PREEMPT_MASKED)
		return false;
	if (regs->ip >= line->trampoline_start && regs->ip < line->trampoline_end)
		return false;
	return !tw_has_shadow_stack() && !may_be_in_rseq_section(regs->ip);
}

void tw_collect_preemption(struct tw_line *line)
{
	u32 state = READ_ONCE(line->mailbox->state);

	if (state & TW_PREEMPT_PREEMPTED) {
		WRITE_ONCE(line->mailbox->state, state & ~TW_PREEMPT_PREEMPTED);
		this_cpu_inc(tw_counters.preempted);
	}
}

/*
 * From the timer interrupt. The mailbox needs no barrier: it is touched only
 * while its thread is stopped beneath us on this CPU.
 */
bool tw_redirect(struct tw_line *line, u32 cause)
{
	struct pt_regs *regs = get_irq_regs();

	if (current != line->task || current->mm != line->mm ||
	    !can_redirect(line, regs))
		return false;

	tw_collect_preemption(line);
	WRITE_ONCE(line->mailbox->ip, regs->ip);
	WRITE_ONCE(line->mailbox->cause, cause);
	WRITE_ONCE(line->mailbox->state, TW_PREEMPT_MASKED);
	regs->ip = line->trampoline_start;
	return true;
}
