"""scripts/compare, run on made-up measurements and on stand-ins for mpirun and MPS."""
import csv
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

COMPARE = Path(__file__).resolve().parent.parent / "scripts/compare"
COLUMNS = ("contender,layout,algorithm,mps,ranks,collective,counts,buffers,memory,in_place,bytes,"
           "calls,time_us,floor_us,launch_us,copy_gb_per_s,note").split(",")

# Writes one row, then does what the environment variable named after its contender says.
MPIRUN = """
import os, shlex, subprocess, sys, time
words = sys.argv[1:]
def value(option):
    return words[words.index(option) + 1]
who = ("ours" if "coll_gpu_report" in words else value("--backend") if "--backend" in words
       else "ucc" if "coll_ucc_enable" in words else "ompi5")
with open(os.environ["EVENTS"], "a") as events:
    print(who, *words, file=events)
with open(value("--output"), "x") as output:
    print("collective,counts,bytes,time_us,floor_us,ranks,buffers,memory,in_place", file=output)
    print(f"allreduce,,8,{10 if who == 'ours' else 30},5,2,reused,device,no", file=output)
    output.write("allreduce,,4096,1")
habit = os.environ.get(who)
if "--host" in words:
    hosts = [host.split(":") for host in value("--host").split(",")]
    rank = [*words[words.index("sh"):words.index("rank") + 1], "true"]
    for node, (host, slots) in enumerate(hosts):
        remote = [value("plm_rsh_agent"), host, shlex.join(rank)]
        for_each = subprocess.check_output(remote if node and habit != "huddle" else rank)
        print(for_each.decode() * int(slots), end="")
if habit == "hang":
    rank = subprocess.Popen(["sleep", "60"], preexec_fn=os.setpgrp)
    with open(os.environ["EVENTS"] + ".pid", "w") as file:
        print(rank.pid, file=file)
    time.sleep(60)
if habit == "fail":
    sys.exit("out of luck")
if who == "ours" and habit != "silent":
    print("coll/gpu: allreduce direct")
"""
MPS_CONTROL = """
import os, sys
with open(os.environ["EVENTS"], "a") as events:
    print("start" if "-d" in sys.argv else sys.stdin.read().strip(), file=events)
"""
OMPI_INFO = """
import sys
print("path:pkglibdir:/stock" if "--path" in sys.argv else "mca:coll:ucc:version")
"""


class Case(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def compare(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        environment = os.environ | variables | {
            "PATH": f"{self.folder}/bin:{os.environ['PATH']}", "EVENTS": f"{self.folder}/events"}
        return subprocess.run([sys.executable, COMPARE, *arguments], cwd=self.folder,
                              env=environment, capture_output=True, text=True, timeout=120)

    def table(self, after: str = "") -> list[list[str]]:
        """The cells of all tables that saved.csv gives, from that text on."""
        printed = self.compare("--from", "saved.csv").stdout
        return [line.strip("|").split("|") for line in printed[printed.index(after):].splitlines()
                if line.startswith("|")]


class Verdicts(Case):
    def line(self, layout: str, floor: float, ours: dict[str, float], size: int = 8,
             **others: float) -> dict[str, str]:
        """The one line of the last table. Contenders without MPS are twice as slow."""
        point = {"ranks": 2, "collective": "allreduce", "buffers": "reused", "memory": "device",
                 "in_place": "no", "bytes": size}
        with (self.folder / "saved.csv").open("w") as file:
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            for algorithm, time in ours.items():
                writer.writerow({**point, "contender": "ours", "layout": layout, "time_us": time,
                                 "algorithm": algorithm, "floor_us": floor,
                                 "mps": "no" if layout == "shared" else "yes"})
            for name, time in others.items():
                writer.writerow({**point, "contender": name, "mps": "yes", "time_us": time})
                writer.writerow({**point, "contender": name, "mps": "no", "time_us": 2 * time})
        table = self.table()
        return dict(zip(table[-3], table[-1]))

    def test_ratio_is_to_the_fastest_peer_and_not_to_the_baseline(self) -> None:
        line = self.line("launch-a-rank", 4, {"auto": 10}, nccl=40, ucc=15, staged=12)
        self.assertEqual([line[name] for name in ("peer/ours", "ours/floor", "staged/ours")],
                         ["1.50", "2.50", "1.20"])
        self.assertEqual(line["target"], "met")

    def test_each_layout_has_its_target_and_the_peers_of_its_mps_state(self) -> None:
        for layout, peer, verdict in [("launch-a-rank", 14.9, "missed"), ("shared-mps", 20, "met"),
                                      ("shared-mps", 19.9, "missed"), ("shared", 10, "met"),
                                      ("shared", 9.9, "missed")]:
            with self.subTest(layout=layout, peer=peer):
                self.assertEqual(self.line(layout, 4, {"auto": 10}, ucc=peer)["target"], verdict)

    def test_a_ratio_that_fell_is_listed_and_a_slower_machine_is_not(self) -> None:
        self.line("shared-mps", 5, {"auto": 10}, ucc=30)
        (self.folder / "saved.csv").rename(self.folder / "stored.csv")
        for ours, status, text in (20, 0, "0 of 2 ratios"), (24, 1, "ucc/auto fell from 3.00"):
            self.line("shared-mps", 10, {"auto": ours}, ucc=60)
            result = self.compare("--from", "saved.csv", "--against", "stored.csv")
            self.assertEqual(result.returncode, status)
            self.assertIn(text, result.stdout)

    def test_nearness_to_the_floor_meets_the_target(self) -> None:
        self.assertEqual(self.line("shared-mps", 8, {"auto": 10}, ucc=11)["target"], "met")
        self.assertEqual(self.line("shared-mps", 7.9, {"auto": 10}, ucc=11)["target"], "missed")

    def test_the_aim_of_a_launch_a_rank_is_set_by_the_peers_or_by_the_floor(self) -> None:
        for floor, peer, verdict in (4, 18, "met"), (8.3, 17.9, "missed"), (8.4, 11, "met"):
            self.assertEqual(self.line("launch-a-rank", floor, {"auto": 10}, ucc=peer)["aim"],
                             verdict)

    def test_the_aim_on_a_shared_gpu_is_set_by_the_floor_and_the_size(self) -> None:
        for size, time, verdict in [(64 << 10, 15, "met"), (64 << 10, 15.1, "missed"),
                                    (1 << 20, 99, None), (64 << 20, 10.9, "met"),
                                    (64 << 20, 11.1, "missed")]:
            with self.subTest(size=size, time=time):
                line = self.line("shared-mps", 10, {"auto": time}, size, ucc=999)
                self.assertEqual(line.get("aim"), verdict)

    def test_repeated_jobs_give_their_median(self) -> None:
        rows = [f"ours,shared,auto,no,2,allreduce,,reused,device,no,8,1,{time},{floor},,,"
                for time, floor in ((30, 4), (10, 9), (11, 5))]
        (self.folder / "saved.csv").write_text("\n".join([",".join(COLUMNS), *rows]))
        self.assertIn("|2|8 B|11.0|5.0|2.20|", self.compare("--from", "saved.csv").stdout)

    def test_no_verdict_without_a_peer(self) -> None:
        self.assertEqual(self.line("shared-mps", 4, {"auto": 10}, staged=99)["target"], "unknown")

    def test_forced_algorithms_are_set_against_nccl_and_auto(self) -> None:
        line = self.line("launch-a-rank", 4, {"auto": 12, "ring": 20, "direct": 10}, nccl=30)
        self.assertEqual([line[name] for name in ("ring", "auto/best", "target")],
                         ["20.0 (1.50)", "1.20", "missed"])


class Targets(Case):
    def last_line(self, *rows: dict[str, object]) -> dict[str, str]:
        """Each row says how it differs from a blocking Allreduce of ours."""
        with (self.folder / "saved.csv").open("w") as file:
            writer = csv.DictWriter(file, [*COLUMNS, "form"])
            writer.writeheader()
            for row in rows:
                ours = {} if "contender" in row else {"layout": "launch-a-rank",
                                                      "algorithm": "auto", "floor_us": 4}
                writer.writerow({"contender": "ours", "mps": "yes", "ranks": 2, "bytes": 8,
                                 "collective": "allreduce", "buffers": "reused",
                                 "memory": "rounded", "in_place": "no", **ours, **row})
        table = self.table()
        return dict(zip(table[-3], table[-1]))

    def test_a_call_on_a_stream_is_set_against_nccl_in_the_same_form(self) -> None:
        line = self.last_line({"time_us": 9}, {"form": "queued", "time_us": 5},
                              {"form": "graph", "time_us": 4},
                              {"contender": "nccl", "time_us": 99},
                              {"contender": "nccl", "form": "queued", "time_us": 7},
                              {"contender": "nccl", "form": "graph", "time_us": 5.6})
        self.assertEqual((line["queued target"], line["graph target"]), ("met", "missed"))

    def test_an_arena_is_set_against_plain_buffers(self) -> None:
        for time, cell in (23, "23.0 (1.15) met"), (24, "24.0 (1.20) missed"):
            line = self.last_line({"time_us": 20.01}, {"memory": "arena", "time_us": time})
            self.assertEqual(line["arena"], cell)

    def test_a_transpose_is_set_against_our_alltoall(self) -> None:
        for time, verdict in (15, "met"), (16, "missed"):
            line = self.last_line({"collective": "alltoall", "time_us": 10},
                                  {"collective": "alltoallw", "time_us": time})
            self.assertEqual(line["target"], verdict)

    def test_a_scan_must_beat_staging_by_hand_too(self) -> None:
        for staged, verdict in (11, "met"), (9, "missed"):
            line = self.last_line({"collective": "scan", "time_us": 10},
                                  {"collective": "scan", "contender": "ucc", "time_us": 50},
                                  {"collective": "scan", "contender": "staged", "time_us": staged})
            self.assertEqual(line["target"], verdict)


class AbsentRivals(Case):
    def verdicts(self, layout: str, ucc: float, ompi5_before: float | None) -> tuple[str, str]:
        """Ratio and verdict where we take 10 us. Open MPI 5 stopped a size before, or failed."""
        theirs = "" if layout == "launch-a-rank" else layout
        point = "yes,8,allreduce,,reused,device,no"
        rows = [f"ours,{layout},auto,{point},{size},1,10,,,," for size in (8, 16)]
        rows += [f"ucc,{theirs},,{point},{size},1,{ucc},,,," for size in (8, 16)]
        rows.append(f"ompi5,{theirs},,{point},8,1,{ompi5_before},,,," if ompi5_before
                    else f"ompi5,{theirs},,yes,8,,,,,,,,,,,,failed")
        (self.folder / "saved.csv").write_text("\n".join([",".join(COLUMNS), *rows]))
        table = self.table()
        line = dict(zip(table[0], table[-1]))
        return line.get("peer/ours", ""), line["target"]

    def test_leaving_a_rival_out_improves_no_ratio_and_no_verdict(self) -> None:
        for layout in "launch-a-rank", "2x4-tcp":
            for ucc, before, expected in [(30, 30, ("3.00", "met")), (30, 20, ("", "met")),
                                          (30, 9, ("", "unknown")), (9, 8, ("", "missed")),
                                          (30, None, ("", "unknown"))]:
                with self.subTest(layout=layout, ucc=ucc, before=before):
                    self.assertEqual(self.verdicts(layout, ucc, before), expected)


class NodeVerdicts(Case):
    def line(self, layout: str, size: int, **times: float) -> dict[str, str]:
        """The line of that layout. Rows of one node, which are all faster, come with it."""
        point = {"ranks": 8, "collective": "allreduce", "buffers": "reused", "memory": "device",
                 "in_place": "no", "bytes": size, "mps": "yes", "floor_us": 10}
        with (self.folder / "saved.csv").open("w") as file:
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            for name, time in times.items():
                writer.writerow({**point, "contender": name, "layout": layout, "time_us": time,
                                 "algorithm": "auto" if name == "ours" else ""})
            writer.writerow({**point, "contender": "ucc", "time_us": 1})
        table = self.table(f"## {layout}")
        return dict(zip(table[0], table[2]))

    def test_the_target_is_the_fastest_of_all_and_the_floor_excuses_nothing(self) -> None:
        for staged, verdict in (10, "met"), (9.9, "missed"):
            line = self.line("2x4-tcp", 8, ours=10, ucc=30, staged=staged)
            self.assertEqual((line["peer/ours"], line["target"]), ("3.00", verdict))

    def test_the_aim_starts_at_a_mebibyte(self) -> None:
        self.assertNotIn("aim", self.line("2x4-tcp", (1 << 20) - 4, ours=10, ucc=20))
        self.assertEqual(self.line("2x4-tcp", 1 << 20, ours=10, ucc=20)["aim"], "met")
        line = self.line("2x4-tcp", 1 << 20, ours=10, ucc=19.9)
        self.assertEqual((line["target"], line["aim"]), ("met", "missed"))

    def test_runs_without_the_limit_get_ratios_but_no_verdict(self) -> None:
        line = self.line("4x2-any", 1 << 20, ours=10, ompi5=5)
        self.assertEqual(line["fastest/ours"], "0.50")
        self.assertFalse({"target", "aim"} & set(line))

    def test_no_verdict_without_a_rival(self) -> None:
        self.assertEqual(self.line("2x4-tcp", 8, ours=10)["target"], "unknown")


class WithStandIns(Case):
    def setUp(self) -> None:
        super().setUp()
        for name, text in {"bin/mpirun": MPIRUN, "bin/nvidia-cuda-mps-control": MPS_CONTROL,
                           "bin/ompi_info": OMPI_INFO, "tools/coll_gpu_bench": "",
                           "component/mca_coll_gpu.so": "", "libnccl.so": ""}.items():
            path = self.folder / name
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"#!{sys.executable}\n{text}")
            path.chmod(0o755)

    def run_all(self, *arguments: str, **habits: str) -> subprocess.CompletedProcess[str]:
        return self.compare(".", "--ranks", "2", "--peer-mpi", ".", "--nccl", "libnccl.so",
                            *arguments, **habits)

    def events(self) -> list[str]:
        return (self.folder / "events").read_text().splitlines()

    def order(self) -> str:
        return " ".join(event.split()[0] for event in self.events())


class Runs(WithStandIns):
    def test_peers_run_once_for_each_mps_state(self) -> None:
        result = self.run_all()
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.order(),
                         "start ours ours ompi5 ucc nccl staged quit ours ompi5 ucc staged")
        self.assertEqual(result.stdout, self.compare("--from", "compare.csv").stdout)

    def test_rivals_take_turns_when_repeated(self) -> None:
        self.run_all("--layouts", "shared-mps,shared", "--contenders", "ours,ucc", "--repeat", "2")
        self.assertEqual(self.order(), "start ours ucc ours ucc quit ours ucc ours ucc")

    def test_a_failing_peer_keeps_its_whole_rows_and_stops_nobody(self) -> None:
        result = self.run_all("--layouts", "shared", "--contenders", "ucc,ours", ucc="fail")
        self.assertEqual(result.returncode, 0)
        self.assertIn("failed with status 1; 1 rows kept. out of luck", result.stdout)
        self.assertIn("- shared: 1 met\n", result.stdout)

    def test_a_hanging_peer_is_ended_with_its_ranks_and_mps_restarts(self) -> None:
        result = self.run_all("--layouts", "shared-mps", "--contenders", "nccl,ours",
                              "--timeout", "4", nccl="hang")
        self.assertIn("timed out; 1 rows kept", result.stdout)
        self.assertIn("- shared-mps: 1 met\n", result.stdout)
        self.assertEqual(self.order(), "start nccl quit start ours quit")
        stat = Path("/proc", (self.folder / "events.pid").read_text().strip(), "stat")
        self.assertTrue(not stat.exists() or ") Z " in stat.read_text())

    def test_times_without_our_report_get_no_verdict(self) -> None:
        result = self.run_all("--layouts", "shared", "--contenders", "ours,ucc", ours="silent")
        self.assertEqual(result.returncode, 1)
        self.assertIn("coll/gpu did not run", result.stdout)
        self.assertIn("- shared: 1 unknown\n", result.stdout)

    def test_a_missing_peer_is_reported_as_skipped(self) -> None:
        result = self.run_all("--layouts", "shared-mps", "--contenders", "nccl", "--nccl", "gone")
        self.assertIn("nccl skipped: gone is not a file", result.stdout)

    def test_options_reach_only_the_runs_that_they_are_for(self) -> None:
        self.run_all("--layouts", "launch-a-rank", "--contenders", "ours,staged", "--algorithms",
                     "bcast", "--cap", "staged=4K", "--mca", "coll_gpu_verbose", "9")
        _, auto, bcast, staged, _ = self.events()
        self.assertIn("coll_gpu_share_device 0 --mca coll_gpu_verbose 9", auto)
        self.assertIn("coll_gpu_allgatherv_algorithm bcast", bcast)
        self.assertNotIn("allreduce", bcast)
        self.assertIn("--sizes 8,4096 ", staged)
        self.assertNotIn("--mca coll_gpu", staged)

    def test_an_earlier_result_is_not_overwritten(self) -> None:
        (self.folder / "compare.csv").write_text("precious")
        self.assertEqual(self.run_all().returncode, 2)
        self.assertEqual((self.folder / "compare.csv").read_text(), "precious")


class NodeRuns(WithStandIns):
    def run_all(self, *arguments: str, **habits: str) -> subprocess.CompletedProcess[str]:
        result = super().run_all(*arguments, **habits)
        if "--nodes cannot run" in result.stderr:
            self.skipTest("this system allows no new namespaces")
        return result

    def test_all_run_on_the_same_nodes_under_mps_with_the_limit_and_without(self) -> None:
        result = self.run_all("--nodes", "3x2", UCX_TLS="inherited")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.order(), "start" + 2 * " ours ompi5 ucc staged" + " quit")
        runs = self.events()[1:-1]
        for run in runs:
            self.assertIn("--host 127.0.0.2:2,127.0.0.3:2,127.0.0.4:2 ", run)
            self.assertIn("--mca pml ucx ", run)
            self.assertIn(" env -u UCX_TLS ", run)
        self.assertEqual(["".join(re.findall(r"UCX_TLS=(\S+)", run)) for run in runs],
                         ["tcp,self", *2 * ["tcp,self,cuda_copy"], "tcp,self", *4 * [""]])
        self.assertEqual(re.findall(r"--mca (coll_gpu\w+)", runs[0]), ["coll_gpu_report"])
        self.assertTrue(result.stdout.endswith("## Summary\n- 3x2-tcp, target: 1 met\n"))
        self.assertEqual(result.stdout, self.compare("--from", "compare.csv").stdout)

    def test_a_contender_that_stays_on_one_node_spoils_the_verdict(self) -> None:
        result = self.run_all("--nodes", "2x2", "--transports", "tcp", "--contenders", "ours,ucc",
                              ucc="huddle")
        self.assertIn("ucc (4 ranks, 2x2-tcp) did not run on 2 nodes of 2 ranks", result.stdout)
        self.assertIn("- 2x2-tcp, target: 1 unknown\n", result.stdout)

    def test_layouts_of_one_node_run_as_well_when_named(self) -> None:
        self.run_all("--nodes", "2x1", "--transports", "any", "--layouts", "shared",
                     "--contenders", "ours")
        self.assertEqual(self.order(), "start ours quit ours")

    def test_a_bad_layout_is_refused(self) -> None:
        for layout in "8", "1x4", "2x0", "251x1", "2x4x2", "":
            with self.subTest(layout=layout):
                self.assertIn("is not NODESxRANKS", self.run_all("--nodes", layout).stderr)


if __name__ == "__main__":
    unittest.main()
