"""What a session tells brake, and what brake answers, in brake's own terms."""
