"""Speed and accuracy measurements. See docs/performance.md."""
