// The real threads: how they start, wait, and idle.
#include "engine/run/threads.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "engine/run/idler.hpp"

namespace tw::engine {
namespace {

using namespace std::chrono_literals;

/// A thread with a shorter slice than the one running takes the core as it wakes, and not when that one's slice ends.
/// Linux honours this from 6.12, and ignores it before. 0 is the default.
void ask_for_time_slice(std::chrono::nanoseconds slice) {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER) return;
  attributes.runtime_ns = static_cast<std::uint64_t>(slice.count());
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

class Threads final : public ThreadPool {
 public:
  Threads(const Settings& settings, preempt::Interrupter& interrupter)
      : settings_(settings), lines_(static_cast<std::size_t>(settings.threads)) {
    try {
      for (int worker = 0; worker < settings.threads; ++worker)
        threads_.emplace_back([this, worker] { serve(worker); });
      each([&](int worker) {
        place(worker);
        lines_[static_cast<std::size_t>(worker)] = interrupter.attach();
      });
    } catch (...) {
      dismiss();
      throw;
    }
  }
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() override { dismiss(); }

  preempt::Line* line(int worker) override { return lines_[static_cast<std::size_t>(worker)].get(); }

  void sleep(std::int64_t ns) override { std::this_thread::sleep_for(std::chrono::nanoseconds{ns}); }

  void each(const std::function<void(int)>& task) override {
    start(task);
    finish();
  }

  void run(WorkerSteps& steps, nic::ControlProgram& card, const std::function<bool()>& go_on) override {
    const std::function<void(int)> task = [&](int index) {
      if (index < steps.active_threads()) work(steps, index);
      if (at_work_.fetch_sub(1, std::memory_order_relaxed) == 1 && card.doorbells() != nullptr)
        card.doorbells()->ring_own();
    };
    at_work_.store(threads_.size(), std::memory_order_relaxed);
    start(task);
    try {
      progress(card, go_on);
    } catch (...) {
      give_up(std::current_exception());
    }
    // After a failure, a worker may be inside an event that never ends.
    while (!wait_for_workers(1ms)) {
      if (failed()) card.force_all();
    }
    finish();
  }

 private:
  [[nodiscard]] std::launch background_policy() const override { return std::launch::async; }

  void work(WorkerSteps& steps, int thread) {
    Idler idler{!steps.shares_cores()};
    while (!failed()) {
      const Worker::Activity activity = steps.step(thread);
      if (activity == Worker::Activity::paused) return;
      if (activity == Worker::Activity::busy) {
        idler.reset();
      } else if (!idler.wait()) {
        steps.rest(thread);
        Idler::nap();
      }
    }
  }

  void progress(nic::ControlProgram& card, const std::function<bool()>& go_on) {
    // The default slack would double the shortest nap.
    const int slack_ns = prctl(PR_GET_TIMERSLACK);
    prctl(PR_SET_TIMERSLACK, 1000);
    ask_for_time_slice(100us);
    Idler idler{!settings_.oversubscribed};
    while (!failed() && go_on()) {
      if (card.step(nic::Caller::progress_thread)) idler.reset();
      const std::chrono::nanoseconds nap{card.supervise()};
      if (settings_.progress == Progress::dedicated) {
        if (!idler.wait()) idler.reset();
      } else if (card.doorbells() != nullptr && at_work_.load(std::memory_order_relaxed) != 0) {
        card.doorbells()->nap(nap.count());
      } else if (wait_for_workers(nap) && !idler.wait()) {
        // The workers have paused and left their cores, but another rank has not.
        Idler::nap();
      }
    }
    ask_for_time_slice({});
    prctl(PR_SET_TIMERSLACK, slack_ns);
  }

  void place(int worker) const {
    pthread_setname_np(pthread_self(), fmt::format("tw-worker-{}", worker).substr(0, 15).c_str());
    if (settings_.worker_cpus.empty()) return;
    const auto cpu = static_cast<std::size_t>(settings_.worker_cpus[static_cast<std::size_t>(worker)]);
    std::vector<cpu_set_t> cpus(cpu / CPU_SETSIZE + 1);
    CPU_SET_S(cpu, cpus.size() * sizeof(cpu_set_t), cpus.data());
    // Where this is refused, the worker runs unpinned, which is only slower.
    pthread_setaffinity_np(pthread_self(), cpus.size() * sizeof(cpu_set_t), cpus.data());
  }

  void serve(int worker) {
    std::optional<preempt::FaultCapture> capture;
    for (std::uint64_t done = 0;; ++done) {
      std::unique_lock held{mutex_};
      task_given_.wait(held, [&] { return tasks_given_ != done; });
      const std::function<void(int)>* task = task_;
      held.unlock();
      if (task == nullptr) break;
      try {
        if (!capture) capture.emplace();
        (*task)(worker);
      } catch (...) {
        give_up(std::current_exception());
      }
      held.lock();
      if (--working_ == 0) task_done_.notify_one();
    }
    lines_[static_cast<std::size_t>(worker)].reset();
  }

  void start(const std::function<void(int)>& task) {
    const std::scoped_lock held{mutex_};
    task_ = &task;
    working_ = threads_.size();
    ++tasks_given_;
    task_given_.notify_all();
  }

  bool wait_for_workers(std::chrono::nanoseconds most) {
    std::unique_lock held{mutex_};
    return task_done_.wait_for(held, most, [&] { return working_ == 0; });
  }

  void finish() {
    std::unique_lock held{mutex_};
    task_done_.wait(held, [&] { return working_ == 0; });
    failed_.store(false, std::memory_order_relaxed);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  void give_up(const std::exception_ptr& failure) {
    const std::scoped_lock held{mutex_};
    if (!failure_) failure_ = failure;
    failed_.store(true, std::memory_order_relaxed);
  }
  /// Relaxed: the exception itself is read under the mutex.
  [[nodiscard]] bool failed() const { return failed_.load(std::memory_order_relaxed); }

  void dismiss() {
    {
      const std::scoped_lock held{mutex_};
      task_ = nullptr;
      ++tasks_given_;
      task_given_.notify_all();
    }
    for (std::thread& thread : threads_) thread.join();
  }

  const Settings& settings_;
  std::vector<std::unique_ptr<preempt::Line>> lines_;
  std::vector<std::thread> threads_;
  alignas(64) std::atomic<bool> failed_{false};
  /// Relaxed: it only tells the progress thread how to wait.
  alignas(64) std::atomic<std::size_t> at_work_{0};

  alignas(64) std::mutex mutex_;
  std::condition_variable task_given_;
  std::condition_variable task_done_;
  const std::function<void(int)>* task_ = nullptr;
  std::uint64_t tasks_given_ = 0;
  std::size_t working_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<ThreadPool> start_threads(const Settings& settings, preempt::Interrupter& interrupter) {
  return std::make_unique<Threads>(settings, interrupter);
}

}  // namespace tw::engine
