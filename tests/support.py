"""What the tests of the command share. Each is run as SCRIPT PATH_TO_ROOKERY, from the root."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = Path(sys.argv.pop(1)).resolve()
KIWIPETE = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1"
MATED = "R5k1/5ppp/8/8/8/8/8/4K3 b - - 1 1"


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def finish(self, command, status=0, stdin=b"", **keywords):
        """Runs a command and checks its status. Gives its output, and keeps its stderr."""
        done = subprocess.run(
            command,
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            timeout=300,
            check=False,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **keywords},
        )
        out = (done.stdout or b"").decode()
        self.stderr = (done.stderr or b"").decode(errors="replace")
        self.assertEqual(done.returncode, status, self.stderr + out[-5000:])
        return out

    def rookery(self, *arguments, **keywords):
        return self.finish([PROGRAM, *arguments], **keywords)

    def rows(self, *arguments, **keywords):
        return json_lines(self.rookery(*arguments, **keywords))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
