"""A model server that saves the judge's requests, and replays the answers to them: python -m evals.recorded FOLDER

Run the judge with `--config FOLDER/judge.toml`. Each request is saved as FOLDER/NAME.request, and refused until a model
has written FOLDER/NAME.answer. A long session's next request depends on the last answer, so it takes a few rounds.
"""

import argparse
import threading
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from tests.support.model import Failure, ModelServer


def replaying(folder):
    def script(request):
        text = f"{request.system}\n\n{request.text}\n"
        name = folder / sha256(text.encode()).hexdigest()[:12]
        name.with_suffix(".request").write_text(text, "utf-8")
        answer = name.with_suffix(".answer")
        return answer.read_text("utf-8") if answer.exists() else Failure(400, "no answer has been recorded yet")

    return script


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    (folder := parser.parse_args().folder).mkdir(parents=True, exist_ok=True)
    with ModelServer(replaying(folder), record=False) as model, suppress(KeyboardInterrupt):
        (folder / "judge.toml").write_text(f'[model]\nname = "recorded"\nbase_url = "{model.openai_url}"\n', "utf-8")
        print(f"Serving {model.openai_url}. Press Ctrl-C to stop.", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
