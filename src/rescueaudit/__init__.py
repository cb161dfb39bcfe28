"""From drone search-and-rescue images to a paper's tables, without leaks."""
