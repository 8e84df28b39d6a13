"""One algorithm a file. The package `regress` exports them all."""
