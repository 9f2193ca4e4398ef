"""The project's own labels for public posts: choosing the posts, and keeping the answers."""
