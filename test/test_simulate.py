"""The simulator, against times that can be worked out on paper."""
import csv
import subprocess
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "scripts/simulate"
MIB = 2**20
HAS_SIMGRID = subprocess.run("pkg-config --exists simgrid", shell=True,
                             stderr=subprocess.DEVNULL).returncode == 0


def simulate(collective: str, **figures: float) -> float:
    command = [str(SCRIPT), collective, *(f"{name}={value}" for name, value in figures.items())]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return float(next(csv.DictReader(output.splitlines()))["simulated_us"])


@unittest.skipUnless(HAS_SIMGRID, "no SimGrid, which scripts/simulate --build installs")
class Simulator(unittest.TestCase):
    def test_one_chunk_of_an_allreduce_takes_the_sum_of_its_steps(self) -> None:
        half = MIB / 16  # of a rail's slice
        stage = 12 + MIB * 7 / 8 / 450e3
        exchange = 2 * 0.5 + 3 * 2 + half / 25e3
        kernel = 8 + 3 * half / 3000e3
        for simgrid_nodes in 2, 0:
            time = simulate("allreduce", nodes=2, mib=1, simgrid_nodes=simgrid_nodes, card_rate=25,
                            latency=2, stage=12, stage_cpu=3, link_rate=450, kernel=8,
                            kernel_cpu=2.5, memory_rate=3000, post_cpu=0.5)
            self.assertAlmostEqual(time, 2 * stage + 2 * exchange + kernel, delta=0.1)

    def test_with_a_free_host_a_broadcast_runs_at_the_rate_of_the_cards(self) -> None:
        time = simulate("bcast", nodes=2, mib=256, card_rate=25, latency=2, stage=0, stage_cpu=0,
                        link_rate=1e9, memory_rate=1e9, post_cpu=0)
        self.assertAlmostEqual(time, 3 * 2 + 256 * MIB / 8 / 25e3, delta=0.1)

    def test_on_two_nodes_the_stages_of_a_ring_keep_up_with_the_cards(self) -> None:
        for collective in "allgather", "reduce_scatter":
            time = simulate(collective, nodes=2, mib=1024, card_rate=25)
            self.assertGreater(512 * MIB / 8 / 25e3 / time, 0.85)

    def test_the_solver_for_many_nodes_agrees_with_simgrid(self) -> None:
        for collective in "allreduce", "allgather", "reduce_scatter", "bcast":
            ratio = (simulate(collective, nodes=37, mib=64, simgrid_nodes=0)
                     / simulate(collective, nodes=37, mib=64, simgrid_nodes=37))
            self.assertAlmostEqual(ratio, 1, delta=0.03)


if __name__ == "__main__":
    unittest.main()
