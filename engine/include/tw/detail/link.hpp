// Lists whose nodes lie in the things listed, so that waiting allocates nothing.
#pragma once

namespace tw::detail {

/// A node of a ring, or the ring's head. It leaves its ring when destroyed.
class Link {
 public:
  Link() = default;
  /// Takes the other's place.
  Link(Link&& other) noexcept { replace(other); }
  Link& operator=(Link&&) = delete;
  ~Link() {
    if (linked()) unlink();
  }

  /// For a head: whether the list has any node.
  [[nodiscard]] bool linked() const { return next_ != this; }
  [[nodiscard]] Link* next() const { return next_; }

  /// For a head. The node must be in no list.
  void push_back(Link& node) {
    node.previous_ = previous_;
    node.next_ = this;
    previous_->next_ = &node;
    previous_ = &node;
  }
  void unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }
  /// This node must be in no list.
  void replace(Link& other) {
    other.push_back(*this);
    other.unlink();
  }

 private:
  Link* previous_ = this;
  Link* next_ = this;
};

}  // namespace tw::detail
