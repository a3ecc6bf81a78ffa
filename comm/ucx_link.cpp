// Frames as UCP tagged messages.
#include <ucp/api/ucp.h>

#include <utility>

#include "comm/frame.hpp"
#include "comm/shared_library.hpp"

namespace tw::comm {
namespace {

struct Ucp {
  SharedLibrary library{"libucp.so.0"};
  TW_IMPORT(ucp_init_version);
  TW_IMPORT(ucp_cleanup);
  TW_IMPORT(ucp_worker_create);
  TW_IMPORT(ucp_worker_destroy);
  TW_IMPORT(ucp_worker_get_address);
  TW_IMPORT(ucp_worker_release_address);
  TW_IMPORT(ucp_worker_progress);
  TW_IMPORT(ucp_ep_create);
  TW_IMPORT(ucp_ep_close_nbx);
  TW_IMPORT(ucp_tag_send_nbx);
  TW_IMPORT(ucp_tag_recv_nbx);
  TW_IMPORT(ucp_tag_recv_request_test);
  TW_IMPORT(ucp_request_check_status);
  TW_IMPORT(ucp_request_cancel);
  TW_IMPORT(ucp_request_free);
  TW_IMPORT(ucs_status_string);
};

constexpr ucp_tag_t kTag = 1;
constexpr ucp_tag_t kWholeTag = ~ucp_tag_t{0};

class UcxLink final : public Link {
 public:
  explicit UcxLink(int ranks) : endpoints_(ranks) {
    ucp_params_t wanted{};
    wanted.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
    wanted.features = UCP_FEATURE_TAG;
    wanted.estimated_num_eps = ranks;
    ucp_context_h context = nullptr;
    check("ucp_init", ucp_.ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &wanted, nullptr, &context));
    context_.reset(context);

    ucp_worker_params_t threading{};
    threading.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    threading.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_worker_h worker = nullptr;
    check("ucp_worker_create", ucp_.ucp_worker_create(context, &threading, &worker));
    worker_.reset(worker);
    for (std::size_t slot = 0; slot < kPostedReceives; ++slot) post(slot);
  }

  ~UcxLink() override {
    for (void* receive : receives_) {
      if (receive == nullptr) continue;
      ucp_.ucp_request_cancel(worker_.get(), receive);
      ucp_.ucp_request_free(receive);
    }
    for (const Pending& pending : pending_) ucp_.ucp_request_free(pending.request);
  }

  [[nodiscard]] Bytes address() const override {
    ucp_address_t* address = nullptr;
    std::size_t size = 0;
    check("ucp_worker_get_address", ucp_.ucp_worker_get_address(worker_.get(), &address, &size));
    const auto* first = reinterpret_cast<const std::byte*>(address);
    Bytes bytes(first, first + size);
    ucp_.ucp_worker_release_address(worker_.get(), address);
    return bytes;
  }

  void set_addresses(const std::vector<Bytes>& addresses) override { addresses_ = addresses; }

  bool try_send(int rank, std::span<const std::byte> head, std::span<const std::byte> body) override {
    ucp_ep_h to = endpoint(rank);
    FrameBuffer* buffer = pool_.acquire();
    const std::size_t size = buffer->fill(head, body);
    const ucp_request_param_t plain{};
    void* request = ucp_.ucp_tag_send_nbx(to, buffer->bytes.data(), size, kTag, &plain);
    if (UCS_PTR_IS_PTR(request)) {
      pending_.push_back({request, buffer});
      if (pending_.size() % kSendsPerReaping == 0) sending();
    } else {
      pool_.release(buffer);
      check("ucp_tag_send_nbx", UCS_PTR_STATUS(request));
    }
    return true;
  }

  /// UCP matches receives in the order of their posting, so only the oldest needs a test.
  std::span<const std::byte> receive() override {
    if (const std::size_t lent = (oldest_ + kPostedReceives - 1) % kPostedReceives; !receives_[lent]) post(lent);
    ucp_tag_recv_info_t info;
    ucs_status_t status = ucp_.ucp_tag_recv_request_test(receives_[oldest_], &info);
    if (status == UCS_INPROGRESS && ucp_.ucp_worker_progress(worker_.get()) != 0) {
      status = ucp_.ucp_tag_recv_request_test(receives_[oldest_], &info);
    }
    if (status == UCS_INPROGRESS) return {};
    const std::size_t slot = std::exchange(oldest_, (oldest_ + 1) % kPostedReceives);
    ucp_.ucp_request_free(std::exchange(receives_[slot], nullptr));
    check("a UCX receive", status);
    return {inbox_[slot].bytes.data(), info.length};
  }

  std::size_t sending() override {
    ucs_status_t failure = UCS_OK;
    std::erase_if(pending_, [&](const Pending& pending) {
      const ucs_status_t status = ucp_.ucp_request_check_status(pending.request);
      if (status == UCS_INPROGRESS) return false;
      ucp_.ucp_request_free(pending.request);
      if (pending.buffer == nullptr) return true;
      if (status != UCS_OK) failure = status;
      pool_.release(pending.buffer);
      return true;
    });
    check("a UCX send", failure);
    return pending_.size();
  }

  bool try_disconnect() override {
    const ucp_request_param_t flushing{};
    for (ucp_ep_h& open : endpoints_) {
      if (open == nullptr) continue;
      // An error only means that the peer closed its end first. The endpoint is released all the same.
      void* request = ucp_.ucp_ep_close_nbx(std::exchange(open, nullptr), &flushing);
      if (UCS_PTR_IS_PTR(request)) pending_.push_back({request, nullptr});
    }
    return sending() == 0;
  }

 private:
  static constexpr std::size_t kSendsPerReaping = 8;

  struct Pending {
    void* request;
    /// Null where the request closes an endpoint.
    FrameBuffer* buffer;
  };

  void check(const char* what, ucs_status_t status) const {
    if (status != UCS_OK) throw LinkFailure(std::string(what) + ": " + ucp_.ucs_status_string(status));
  }

  /// Made on first use, since an endpoint may hold a connection and its buffers.
  ucp_ep_h endpoint(int rank) {
    if (endpoints_[rank] == nullptr) {
      ucp_ep_params_t peer{};
      peer.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
      peer.address = reinterpret_cast<const ucp_address_t*>(addresses_[rank].data());
      check("ucp_ep_create", ucp_.ucp_ep_create(worker_.get(), &peer, &endpoints_[rank]));
    }
    return endpoints_[rank];
  }

  void post(std::size_t slot) {
    // Always a request, even if a frame is waiting, so that there is one way to learn its length.
    ucp_request_param_t options{};
    options.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    void* request =
        ucp_.ucp_tag_recv_nbx(worker_.get(), inbox_[slot].bytes.data(), kFrameBytes, kTag, kWholeTag, &options);
    if (UCS_PTR_IS_ERR(request)) check("ucp_tag_recv_nbx", UCS_PTR_STATUS(request));
    receives_[slot] = request;
  }

  Ucp ucp_;
  /// The buffers come before the worker, so that they outlive it.
  FramePool pool_;
  std::array<FrameBuffer, kPostedReceives> inbox_{};
  std::unique_ptr<ucp_context, void (*)(ucp_context_h)> context_{nullptr, ucp_.ucp_cleanup};
  std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)> worker_{nullptr, ucp_.ucp_worker_destroy};
  std::vector<Bytes> addresses_;
  std::vector<ucp_ep_h> endpoints_;
  std::array<void*, kPostedReceives> receives_{};
  std::size_t oldest_ = 0;
  std::vector<Pending> pending_;
};

}  // namespace

std::unique_ptr<Link> open_ucx_link(int ranks) { return std::make_unique<UcxLink>(ranks); }

}  // namespace tw::comm
