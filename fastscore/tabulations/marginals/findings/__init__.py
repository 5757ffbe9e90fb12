"""What is wrong with a release, in words. A finding is a difference that matters, and that chance would hardly give."""
