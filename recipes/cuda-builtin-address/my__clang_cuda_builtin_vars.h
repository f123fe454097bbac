// A user's header, whose name ends as that of Clang's does.
__attribute__((device)) int launches;
