"""What a folder holds, for tests that compare it before and after."""


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def identities(folder):
    """An entry changes when its file is written, even with the same bytes."""
    return {
        name: ((status := (folder / name).stat()).st_ino, status.st_mtime_ns)
        for name in contents(folder)
    }
