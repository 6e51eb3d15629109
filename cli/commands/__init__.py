"""One command in each file, as `command`. Import heavy modules inside it, to keep --help quick."""
