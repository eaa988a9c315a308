# `isoform provider build` takes the name from here, and compiles src/*.c and sdk/*.c.
NAME = acme

test:
	mkdir -p build
	$(CC) -Wall -Wextra -Isdk -o build/test test.c src/*.c sdk/call.c sdk/json.c
	build/test

.PHONY: test
