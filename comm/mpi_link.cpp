// Frames as MPI messages.
#include <utility>

#include "comm/frame.hpp"
#include "comm/mpi.hpp"

namespace tw::comm {
namespace {

class MpiLink final : public Link {
 public:
  MpiLink(MPI_Comm communicator, int tag, std::size_t posted_receives)
      : communicator_(communicator), tag_(tag), inbox_(posted_receives), receives_(posted_receives) {
    for (std::size_t i = 0; i < posted_receives; ++i) {
      check_mpi(MPI_Recv_init(inbox_[i].bytes.data(), kFrameBytes, MPI_BYTE, MPI_ANY_SOURCE, tag_, communicator_,
                              &receives_[i]));
      check_mpi(MPI_Start(&receives_[i]));
    }
  }

  ~MpiLink() override {
    for (MPI_Request& receive : receives_) {
      if (&receive != lent_) {
        MPI_Cancel(&receive);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
      }
      MPI_Request_free(&receive);
    }
    if (sends_.empty()) return;
    // A send cannot be taken back, so after a failure MPI keeps the buffers.
    for (MPI_Request& send : sends_) MPI_Request_free(&send);
    [[maybe_unused]] const FramePool* const kept_by_mpi = pool_.release();
  }

  bool try_send(int rank, std::span<const std::byte> head, std::span<const std::byte> body) override {
    FrameBuffer* buffer = pool_->acquire();
    const auto size = static_cast<int>(buffer->fill(head, body));
    send_buffers_.push_back(buffer);
    check_mpi(MPI_Isend(buffer->bytes.data(), size, MPI_BYTE, rank, tag_, communicator_,
                        &sends_.emplace_back(MPI_REQUEST_NULL)));
    // Here rather than in `receive`, so that an empty poll is a single test.
    if (sends_.size() % kSendsPerReaping == 0) sending();
    return true;
  }

  /// MPI matches receives in the order of their posting, so only the oldest needs a test.
  std::span<const std::byte> receive() override {
    if (lent_ != nullptr) {
      check_mpi(MPI_Start(lent_));
      lent_ = nullptr;
    }
    int arrived = 0;
    MPI_Status status;
    check_mpi(MPI_Test(&receives_[oldest_], &arrived, &status));
    if (arrived == 0) return {};
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    const std::span frame(inbox_[oldest_].bytes.data(), size);
    lent_ = &receives_[oldest_];
    if (++oldest_ == receives_.size()) oldest_ = 0;
    return frame;
  }

  std::size_t sending() override {
    if (sends_.empty()) return 0;
    finished_.resize(sends_.size());
    int count = 0;
    check_mpi(
        MPI_Testsome(static_cast<int>(sends_.size()), sends_.data(), &count, finished_.data(), MPI_STATUSES_IGNORE));
    for (int i = 0; i < count; ++i) pool_->release(std::exchange(send_buffers_[finished_[i]], nullptr));
    std::erase(sends_, MPI_REQUEST_NULL);
    std::erase(send_buffers_, nullptr);
    return sends_.size();
  }

 private:
  static constexpr std::size_t kSendsPerReaping = 8;

  MPI_Comm communicator_;
  int tag_;
  std::vector<FrameBuffer> inbox_;
  std::vector<MPI_Request> receives_;
  std::size_t oldest_ = 0;
  /// The receive whose frame the caller still holds.
  MPI_Request* lent_ = nullptr;

  std::unique_ptr<FramePool> pool_ = std::make_unique<FramePool>();
  std::vector<MPI_Request> sends_;
  std::vector<FrameBuffer*> send_buffers_;
  std::vector<int> finished_;
};

}  // namespace

std::unique_ptr<Link> open_mpi_link(MPI_Comm communicator, int tag, std::size_t posted_receives) {
  return std::make_unique<MpiLink>(communicator, tag, posted_receives);
}

}  // namespace tw::comm
