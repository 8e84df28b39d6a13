"""The process that an `Isolated` solver runs in."""

import json
import os
import pickle
import sys
from dataclasses import asdict
from typing import IO, Any

import numpy as np

from regress.errors import InputError
from regress.verify.problems.call import Call
from regress.verify.problems.problem import Problem, typed
from regress.verify.subjects.calling import InProcess
from regress.verify.subjects.loading import load


def serve(target: str, call: Call, weights: bool, requests: IO[str], replies: IO[str]) -> None:
    def send(message: dict[str, Any]) -> None:
        print(json.dumps(message, default=np.ndarray.tolist), file=replies, flush=True)

    try:
        subject = InProcess(load(target), call, weights)
    except InputError as error:
        send({"error": str(error)})
        return
    send({"is_model": subject.is_model, "fits_intercept": subject.fits_intercept})
    for request in map(json.loads, requests):
        values = typed(request["values"], request["dtype"])
        send(asdict(subject(Problem(values, request["order"], copies=request["copies"]))))


def main() -> None:
    # The protocol moves to private descriptors, where the solver's own input and output cannot disturb it.
    with open(os.dup(0)) as requests, open(os.dup(1), "w") as replies, open(os.devnull, "r+") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
        target, call, weights = pickle.loads(bytes.fromhex(sys.argv.pop()))
        serve(target, call, weights, requests, replies)


if __name__ == "__main__":
    main()
