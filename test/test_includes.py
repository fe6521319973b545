"""scripts/check-includes, on small trees."""
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "scripts/check-includes"


def check(files):
    with tempfile.TemporaryDirectory() as root:
        for name, headers in files.items():
            path = Path(root, name)
            path.parent.mkdir(exist_ok=True)
            path.write_text("".join(f'#    include "{header}"\n' for header in headers))
        return subprocess.run([SCRIPT, root], stderr=subprocess.PIPE, text=True)


class Includes(unittest.TestCase):
    def test_includes_that_point_down_or_sideways_pass(self):
        result = check({"node/a.c": ["node/a.h", "node/b.h", "base/c.h", "opal/x.h"],
                        "node/a.h": [], "node/b.h": [], "base/c.h": []})
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_an_include_that_points_up_fails_however_it_is_spelt(self):
        for spelling in "node/a.h", "../node/a.h":
            result = check({"base/c.c": [spelling], "node/a.h": []})
            self.assertEqual(result.returncode, 1)
            self.assertIn("base/c.c includes node/a.h", result.stderr)

    def test_a_circle_through_source_files_fails(self):
        result = check({"node/a.c": ["node/b.h"], "node/a.h": [], "node/b.h": ["node/c.h"],
                        "node/c.c": ["a.h"], "node/c.h": []})
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"circle: .*node/a -> node/b")


if __name__ == "__main__":
    unittest.main()
