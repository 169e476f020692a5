"""One experiment for each paper that edge-cl rests on. docs/papers.md has the commands and the figures."""
