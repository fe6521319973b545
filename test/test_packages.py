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


def write_stand_ins(folder):
    for name, body in STAND_INS.items():
        Path(folder, name).write_text(f"#!/bin/sh\n{body}\n")
        Path(folder, name).chmod(0o755)


@unittest.skipUnless(Path("/var/lib/dpkg").is_dir(), "this is not Debian")
class Packages(unittest.TestCase):
    def test_scripts_that_install_at_the_same_time_take_turns(self):
        names = ["one", "two", "three"]
        with tempfile.TemporaryDirectory() as folder:
            write_stand_ins(folder)
            scripts = [subprocess.Popen(["bash", "-c", 'source "$0"; install_packages "$1"',
                                         COMMON, name], stderr=subprocess.DEVNULL,
                                        env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}",
                                                          "COLL_GPU_NO_INSTALL": ""})
                       for name in names]
            self.assertEqual([script.wait() for script in scripts], [0] * len(names))
            calls = Path(folder, "apt-get.log").read_text().splitlines()
        self.assertCountEqual([call.split()[-1] for call in calls if "install" in call], names)

    def test_where_installing_is_forbidden_a_missing_package_is_only_named(self):
        with tempfile.TemporaryDirectory() as folder:
            write_stand_ins(folder)
            result = subprocess.run(["bash", "-c", 'source "$0"; install_packages one', COMMON],
                                    stderr=subprocess.PIPE, text=True,
                                    env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}",
                                                      "COLL_GPU_NO_INSTALL": "1"})
            self.assertFalse(Path(folder, "apt-get.log").exists())
        self.assertEqual(result.returncode, 2)
        self.assertIn("needs the packages one", result.stderr)


if __name__ == "__main__":
    unittest.main()
