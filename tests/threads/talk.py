"""Short ways to write a conversation as records."""

from heedful.threads import Record, reduce


def says(text, **fields):
    return Record("message", text, **fields)


def replies(text="That is in place now.", **fields):
    return Record("reply", text, **fields)


def edits(*files, **fields):
    return Record("edit", files=files, **fields)


WORKS, INTERRUPTED = Record("tool"), Record("interrupt")


def statuses(*records):
    """Each ask's status."""
    return {thread.full: thread.status for thread in reduce(records, cap=None).threads}


def only(*records):
    (thread,) = reduce(records, cap=None).threads
    return thread


def session(name, *records):
    return [record._replace(session=name) for record in records]
