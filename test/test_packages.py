"""install_packages of scripts/lib/common.sh, with a stand-in for apt."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

COMMON = Path(__file__).resolve().parents[1] / "scripts/lib/common.sh"

# Like apt, the first fails while another copy of it is at work.
STAND_INS = {"apt-get": 'mkdir "$0.lock" && sleep 0.2 && echo "$*" >>"$0.log" && rmdir "$0.lock"',
             "dpkg-query": "false", "sudo": 'exec "$@"'}


@unittest.skipUnless(Path("/var/lib/dpkg").is_dir(), "this is not Debian")
class Packages(unittest.TestCase):
    def test_scripts_that_install_at_the_same_time_take_turns(self):
        names = ["one", "two", "three"]
        with tempfile.TemporaryDirectory() as folder:
            for name, body in STAND_INS.items():
                Path(folder, name).write_text(f"#!/bin/sh\n{body}\n")
                Path(folder, name).chmod(0o755)
            scripts = [subprocess.Popen(["bash", "-c", 'source "$0"; install_packages "$1"',
                                         COMMON, name], stderr=subprocess.DEVNULL,
                                        env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"})
                       for name in names]
            self.assertEqual([script.wait() for script in scripts], [0] * len(names))
            calls = Path(folder, "apt-get.log").read_text().splitlines()
        self.assertCountEqual([call.split()[-1] for call in calls if "install" in call], names)


if __name__ == "__main__":
    unittest.main()
