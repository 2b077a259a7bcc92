"""What is still open in a log of your own. Run it: python examples/reduce_your_log.py"""

from heedful.threads import Kind, Record, reduce, render

LOG = [
    {"event": "user", "text": "Add a retry to the uploader"},
    {"event": "file_changed", "path": "uploader.py"},
    {"event": "assistant", "text": "The uploader now retries three times."},
    {"event": "committed", "text": "4f2a9c1", "path": "uploader.py"},
    {"event": "user", "text": "Move the invoice export from CSV to Parquet"},
    {"event": "file_changed", "path": "export.py"},
    {"event": "cancelled"},
]
KINDS: dict[str, Kind] = {
    "user": "message",
    "assistant": "reply",
    "file_changed": "edit",
    "committed": "commit",
    "cancelled": "interrupt",
}

state = reduce(
    Record(KINDS[row["event"]], row.get("text", ""), line=line, files=(row["path"],) if "path" in row else ())
    for line, row in enumerate(LOG, 1)
)
for thread in state.completed:
    print("Done:", thread.title)
for thread in state.unfinished():
    print("Open:", thread.ask_line())
print(f"\nFor a model's prompt:\n{render(state)}")
