"""Finding, choosing and explaining GPUs, against the mock drivers of mocks/."""

import unittest

from mocks.machine import MachineTest

ABORTS = {"aborts": 1}


class Identity(MachineTest):
    def setUp(self):
        super().setUp()
        self.install("CUDA")
        self.install("HSA")

    def test_each_amd_card_has_its_own_facts(self):
        card = self.amd("Radeon RX 7900 XTX", "gfx1100", units=96, free=24000)
        nameless = self.amd("", "gfx1103", units=12, free=432)
        expected = [["gfx1103", "gfx1103", 12, 432], ["Radeon RX 7900 XTX", "gfx1100", 96, 24000]]
        for version in (6, 0):  # the older runtime leaves the memory to /sys
            self.configure("HSA", version=version)
            self.assertEqual(self.report("gfx1100,gfx1103", [nameless, card])["devices"], expected)

    def test_a_card_without_an_image_shifts_the_numbers(self):
        self.nvidia("T4", 75)
        card = self.nvidia("H100", 90, units=132, free=80000)
        report = self.report("sm_90a", [card])
        self.assertEqual(report["devices"], [["H100", "sm_90", 132, 80000]])
        self.assertEqual(set(self.stderr.splitlines()), {"card 1 has flags 0"})  # it spins
        cause = "this build (sm_90a) has no code for it: run './bootstrap build sm_75'"
        self.assertEqual(report["unlisted"], [f"NVIDIA GPU 0 (T4, sm_75): {cause}"])

    def test_both_vendors_in_any_order(self):
        cards = {
            "A100": self.nvidia("A100", 80),
            "H100": self.nvidia("H100", 90),
            "MI210": self.amd("MI210", "gfx90a"),
        }
        for order in (["H100", "A100", "MI210"], ["MI210", "A100", "H100"]):
            report = self.report("sm_80,sm_90a,gfx90a", [cards[name] for name in order])
            self.assertEqual([device[0] for device in report["devices"]], order)
            self.assertEqual(report["unlisted"], [])

    def test_another_vendors_device_is_neutral(self):
        self.nvidia("H100", 90)
        card = self.amd("MI210", "gfx90a")
        report = self.report("spir64", [{}], llvm=0)
        self.assertEqual(report["devices"], [["OpenMP device (spir64)", "", 32, 1024]])
        self.assertEqual(len(report["unlisted"]), 2)
        report = self.report("gfx90a,spir64", [{}, card])
        names = [device[0] for device in report["devices"]]
        self.assertEqual(names, ["OpenMP device (gfx90a,spir64)", "MI210"])
        self.assertEqual(len(report["unlisted"]), 1)

    def test_gcc_lists_every_card_and_needs_a_larger_stack(self):
        old, new = self.nvidia("T4", 75), self.nvidia("H100", 90)
        (self.folder / "lib/libcuda.so").unlink()
        report = self.report("sm_80", [old | ABORTS, new], llvm=0, cuda=0)
        self.assertIn("no code", report["devices"][0])
        self.assertEqual((report["default"], report["unlisted"]), (1, []))
        self.assertIn("card 1 has limit 0 of 6144", self.stderr)


class Choice(MachineTest):
    def choose(self, targets, devices):
        report = self.report(targets, devices)
        self.message = report["message"]
        return report["default"], report["preferred"]

    def test_a_card_comes_before_an_integrated_gpu(self):
        self.install("HSA")
        cards = [self.amd("W7900", "gfx1100"), self.amd("W7900", "gfx1100")]
        devices = [self.amd("780M", "gfx1103", apu=1), *cards]
        for version in (6, 4):  # the older runtime has no flag for an APU
            self.configure("HSA", version=version)
            self.assertEqual(self.choose("gfx1100,gfx1103", devices), (1, [1, 2]))
            self.assertEqual(self.message, "")

    def test_the_drivers_flags_mark_an_integrated_gpu(self):
        self.install("CUDA")
        self.install("HSA")
        devices = [
            self.nvidia("GB10", 121, integrated=1),
            self.amd("a later APU", "gfx1310", apu=1),
            self.amd("MI210", "gfx90a"),
        ]
        self.assertEqual(
            self.choose("sm_120,gfx1310,gfx90a", devices[:1] + devices[:0:-1]), (1, [1])
        )

    def test_an_mi300a_counts_as_a_card(self):
        self.install("HSA")
        devices = [self.amd("MI300A", "gfx942", apu=1), self.amd("W6800", "gfx1030")]
        self.assertEqual(self.choose("gfx942,gfx1030", devices), (0, [0, 1]))

    def test_an_integrated_gpu_serves_if_nothing_else_does(self):
        self.install("HSA")
        integrated = self.amd("780M", "gfx1103", apu=1)
        self.assertEqual(self.choose("gfx1100,gfx1103", [integrated]), (0, [0]))
        self.assertEqual(self.message, "")
        full = self.amd("W7900", "gfx1100", free=3) | ABORTS
        self.assertEqual(self.choose("gfx1100,gfx1103", [integrated, full])[0], 0)
        self.assertEqual(
            self.message, "AMD GPU 1 (W7900, gfx1100): its memory is full: 3 MiB are free"
        )

    def test_a_nearly_full_card_is_passed_over_unused(self):
        self.install("CUDA")
        self.nvidia("H100", 90, retain=2)  # which OpenMP leaves out
        good, full = self.nvidia("A100", 80), self.nvidia("H100", 90, free=20)
        report = self.report("sm_80,sm_90a", [full | ABORTS, good])
        self.assertEqual(report["default"], 1)
        self.assertIn("(H100, sm_90): its memory is full: 20 MiB", report["devices"][0])

    def test_an_old_driver_leaves_the_other_vendor_usable(self):
        self.install("CUDA", version=12080)
        self.install("HSA")
        devices = [self.nvidia("H100", 90) | ABORTS, self.amd("MI210", "gfx90a")]
        report = self.report("gfx90a,sm_90a", devices, llvm=22, cuda=13000)
        self.assertEqual(report["default"], 1)
        self.assertIn("it is for CUDA 12.8, and this build's code needs 13.0", report["devices"][0])


class NvidiaCauses(MachineTest):
    def test_no_gpu(self):
        self.install("CUDA")
        self.add_to_bus("CUDA", kind="0x040300")  # a sound device
        report = self.report("sm_90a")
        self.assertEqual((report["present"], report["unlisted"]), (False, []))
        self.assertIn("has no NVIDIA or AMD GPU", report["message"])
        report = self.report("spir64", [], llvm=0)
        self.assertIn("Intel's offload runtime found no device", report["message"])

    def test_offloading_is_disabled(self):
        self.nvidia("H100", 90)
        self.variables["OMP_TARGET_OFFLOAD"] = "DISABLED"
        report = self.report("sm_90a")
        self.assertEqual((report["present"], report["unlisted"]), (True, []))
        self.assertIn("OMP_TARGET_OFFLOAD=DISABLED", report["message"])

    def test_no_driver(self):
        self.write("dev/nvidiactl")
        self.assert_cause("sm_90a", "driver is not installed", "libcuda.so.1")

    def test_only_the_versioned_library(self):
        self.install("CUDA", [".1"])
        self.nvidia("H100", 90)
        self.assert_cause("sm_90a", f"ln -s {self.folder}/lib/libcuda.so.1 DIR/libcuda.so")

    def test_the_driver_lists_nothing(self):
        self.install("CUDA", version=12020)
        self.add_to_bus("CUDA")
        self.assert_cause("sm_120", "for CUDA 12.2, does not list it", "too old for the card")
        self.variables["CUDA_VISIBLE_DEVICES"] = ""
        self.assert_cause("sm_120", "CUDA_VISIBLE_DEVICES='' hides it")
        self.configure("CUDA", init=803)
        self.assert_cause("sm_120", "unsupported driver combination (CUDA error 803)")
        self.configure("CUDA", init=34)
        self.assert_cause("sm_120", "libcuda.so is the CUDA toolkit's stub")

    def test_the_drivers_version(self):
        self.install("CUDA", version=12020)
        card = self.nvidia("H100", 90)
        self.assert_cause("sm_90a", "OpenMP runtime needs 12.4", llvm=22)
        self.assertEqual(self.report("sm_90a", [card], cuda=12090)["default"], 0)
        self.configure("CUDA", version=11080)
        self.assertIn("code needs 12.0", self.report("sm_90a", [card | ABORTS])["message"])

    def test_a_context_is_refused(self):
        self.install("CUDA")
        self.nvidia("H100", 90)
        for mode, error, cause in (
            (0, 2, "memory is full"),
            (3, 2, "memory is full"),
            (3, 46, "exclusive, and another process has it"),
            (2, 46, "compute mode is prohibited"),
            (0, 214, "CUDA error 214"),
            (0, 0, "OpenMP did not start it"),
        ):
            self.configure("CUDA0", mode=mode, retain=error)
            self.assert_cause("sm_90a", cause)

    def test_an_exclusive_card_that_is_ours_works(self):
        self.install("CUDA")
        self.nvidia("H100", 90, mode=3, retain=46)
        report = self.report("sm_90a", [self.nvidia("H100", 90, mode=3)])
        self.assertEqual(report["default"], 0)
        self.assertRegex(*report["unlisted"], "GPU 0 .* exclusive")

    def test_which_images_a_card_runs(self):
        self.install("CUDA")
        self.nvidia("card", 90, retain=2)
        for targets in ("none", "sm_80,sm_89,sm_100", "gfx90a"):
            self.assert_cause(targets, "no code", "'./bootstrap build sm_90a'")
        self.configure("CUDA0", sm=86)
        self.assert_cause("sm_89", "no code", "'./bootstrap build sm_86'")
        self.assert_cause("sm_80,sm_89", "memory is full")

    def test_every_card_is_explained(self):
        self.install("CUDA")
        self.nvidia("T4", 75)
        for _ in range(7):
            self.nvidia("H100", 90, retain=2)
        report = self.report("sm_90a")
        self.assertEqual(len(report["unlisted"]), 8)
        expected = "; ".join([*report["unlisted"][:2], "`rk_unlisted_gpu` explains 6 more"])
        self.assertEqual(report["message"], expected)


class AmdCauses(MachineTest):
    def test_no_kernel_driver(self):
        self.add_to_bus("HSA")
        self.assert_cause("gfx90a", "/dev/kfd: load the amdgpu driver")
        self.write("dev/kfd")
        self.assert_cause("gfx90a", "does not offer it for compute")

    def test_no_runtime(self):
        self.amd("MI210", "gfx90a")
        self.assert_cause("gfx90a", "HSA runtime is not installed")
        self.assert_cause("gfx942", "no code", "AMD GPU (gfx90a)", "'./bootstrap build gfx90a'")

    def test_only_the_versioned_library(self):
        self.install("HSA", [".1"])
        self.amd("MI210", "gfx90a")
        self.assert_cause("gfx90a", "libhsa-runtime64.so.1 DIR/libhsa-runtime64.so")

    def test_the_runtime_lists_nothing(self):
        self.install("HSA")
        self.amd("RX 9070", "gfx1201", known=False)
        self.assert_cause("gfx1201", "AMD GPU (gfx1201)", "is too old for it")
        self.configure("HSA", init=0x1008)
        self.assert_cause("gfx1201", "out of resources (HSA error 0x1008)")
        self.variables["ROCR_VISIBLE_DEVICES"] = "7"
        self.assert_cause("gfx1201", "ROCR_VISIBLE_DEVICES='7' hides it")
        (self.folder / "dev/dri/renderD128").unlink()
        self.assert_cause("gfx1201", "renderD128")

    def test_the_runtime_is_too_old_for_one_card(self):
        self.install("HSA")
        self.amd("RX 9070", "gfx1201", known=False)
        devices = [self.amd("MI210", "gfx90a")]
        self.assertRegex(*self.report("gfx90a,gfx1201", devices)["unlisted"], "gfx1201.* too old")
        self.variables["ROCR_VISIBLE_DEVICES"] = "1"
        self.assertEqual(self.report("gfx90a,gfx1201", devices)["unlisted"], [])

    def test_the_runtime_is_too_old_for_the_image(self):
        self.install("HSA", version=4)
        card = self.amd("MI210", "gfx90a")
        self.assertIn("ROCm 6.3", self.report("gfx90a", [card | ABORTS], code_object=6)["message"])
        self.configure("HSA", version=6)
        self.assertEqual(self.report("gfx90a", [card], code_object=6)["default"], 0)

    def test_a_card_that_openmp_could_not_start(self):
        self.install("HSA")
        self.amd("first", "gfx90a", free=0)
        report = self.report("gfx90a", [self.amd("second", "gfx90a")])
        self.assertEqual(report["devices"][0][0], "second")
        self.assertRegex(*report["unlisted"], "first.* memory is full")


class Cpu(MachineTest):
    def test_names(self):
        arm = "processor\t: 0\nCPU implementer\t: 0x41\nCPU variant\t: 0x0\nCPU part\t: {}\n\n"
        for text, name in (
            ("processor\t: 0\nmodel\t\t: 17\nmodel name\t: AMD EPYC 9654\n\n", "AMD EPYC 9654"),
            (arm.format("0xd4f") + arm.format("0xd0c"), "Arm Neoverse V2"),
            (arm.format("0xfff"), "Arm CPU (implementer 0x41, part 0xfff)"),
            ("", "CPU"),
        ):
            self.write("proc/cpuinfo", text)
            self.assertEqual(self.report("none")["cpu"], name)


if __name__ == "__main__":
    unittest.main()
