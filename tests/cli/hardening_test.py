"""Input that is huge, deep or strangely named, and a cache that cannot be written."""

import json
import os
import resource
import shutil
import signal
import struct
import subprocess
import unittest

from command import APP, HOST_DEVICE, PTX, SUM, CommandTest

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
REGISTERS = """.reg .b32 %r; .reg .pred %p; .reg .u64 %a;
mov.u32 %r, %tid.x; setp.eq.u32 %p, %r, 1; ld.param.u64 %a, [out];
"""


def kernel(body, before=""):
    return (
        f"{HEADER}{before}.entry k(.param .u64 out) {{\n{REGISTERS}{body}\nst.global.u32 [%a], %r; ret; }}\n"
    )


def nested_loops(depth):
    starts = "".join(f"L{n}: add.u32 %r, %r, 1;\n" for n in range(depth))
    return kernel(
        starts + "".join(f"setp.lt.u32 %p, %r, {n}; @%p bra L{n};\n" for n in reversed(range(depth)))
    )


def nested_branches(depth):
    starts = "".join(f"setp.eq.u32 %p, %r, {n}; @%p bra L{n};\n" for n in range(depth))
    return kernel(starts + "".join(f"mul.lo.u32 %r, %r, 3; L{n}:\n" for n in reversed(range(depth))))


def doubling_calls(depth):
    calls = "".join(f".func f{n + 1}() {{ call f{n}; call f{n}; ret; }}\n" for n in range(depth))
    return kernel(f"call f{depth};", ".func f0() { membar.gl; ret; }\n" + calls)


def packed_fatbin(claimed_bytes):
    """A zstd frame of one repeated byte."""
    runs = -(-claimed_bytes // 2**17)
    frame = b"\x28\xb5\x2f\xfd\x00\x58" + b"\x02\x00\x10 " * (runs - 1) + b"\x03\x00\x10 "
    entry = struct.pack(
        "<HHIQIIHHIIIQQQ", 1, 0x101, 64, len(frame), len(frame), 0, 0, 8, 80, 0, 0, 0x8011, 0, claimed_bytes
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry + frame)) + entry + frame


class Limited(CommandTest):
    def limited(self, limits, *arguments):
        def apply():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            for kind, value in limits.items():
                resource.setrlimit(kind, (value, value))

        return subprocess.run(
            [self.command, *arguments],
            env=self.environment,
            preexec_fn=apply,
            capture_output=True,
            text=True,
            check=False,
        )


class Limits(Limited):
    def compile(self, contents):
        """With 2 MiB of stack, 1 GiB in all, and 20 s of the processor's time."""
        limits = {resource.RLIMIT_AS: 1 << 30, resource.RLIMIT_CPU: 20, resource.RLIMIT_STACK: 2 << 20}
        return self.limited(
            limits, "compile", self.file("input", contents), "--target", "navi21", "-o", os.devnull
        )

    def test_refuses_what_is_past_a_limit(self):
        deep = 100_000
        for contents, words in (
            (packed_fatbin(2**33), "the limit is"),
            (kernel("{" * deep + "}" * deep), "nested"),
            (kernel(f"add.u32 %r, %r, {'(' * deep}1{')' * deep};"), "nested"),
            (kernel(f"add.u32 %r, %r, {'-' * deep}1;"), "nested"),
            (kernel("", f".global .u32 x[] = {'{' * deep}1{'}' * deep};"), "malformed"),
            (nested_loops(deep), "nested"),
            (nested_branches(deep), "nested"),
            (doubling_calls(200), "nested"),
            (kernel("add.u32 %r, %r, 1;\n" * 5_000_000), "instructions"),
        ):
            with self.subTest(contents[100:260]):
                self.assert_fails(self.compile(contents), 1, words)

    def test_takes_what_is_below_them(self):
        for contents in nested_loops(128), nested_branches(1000), doubling_calls(60):
            with self.subTest(contents[100:260]):
                self.output(self.compile(contents))


class Cache(Limited):
    def test_a_full_disk_does_not_stop_the_program(self):
        result = self.limited({resource.RLIMIT_FSIZE: 10}, "run", "-d", HOST_DEVICE, APP)
        self.assertEqual((result.returncode, result.stdout, result.stderr.count("cannot write")), (0, SUM, 1))
        self.assertEqual([each for each in (self.folder / "cache").rglob("*") if each.is_file()], [])

    def test_is_private_and_survives_damage(self):
        for _ in range(2):
            self.assertEqual(self.output(self.anywarp("run", "-d", HOST_DEVICE, APP)), SUM)
            for each in (self.folder / "cache").rglob("*"):
                self.assertEqual(each.stat().st_mode & 0o077, 0)
                if each.is_file():
                    each.write_bytes(each.read_bytes()[::-1])


class Names(CommandTest):
    def test_stay_text(self):
        name = os.fsdecode(b'a "b":\x1b[2J\xc2\x9b\xff gr\xc3\xb6\xc3\x9fer.ptx')
        shown = r'a "b":\x1b[2J\xc2\x9b\xff größer.ptx'
        self.file(name, PTX)
        self.assertIn(shown, self.anywarp("check", name).stdout)
        self.assertIn(shown, self.anywarp("compile", name).stderr)
        self.assertEqual(
            json.loads(self.anywarp("check", name, "--json").stdout)["path"], name.replace("\udcff", "\ufffd")
        )

    def test_of_folders_do_not_matter(self):
        self.folder /= "größer: place"
        self.folder.mkdir()
        program = shutil.copy(APP, self.folder)
        result = self.anywarp(
            "run", "--profile", "--trace", "-d", HOST_DEVICE, program, ANYWARP_CACHE=f"{self.folder}/cache"
        )
        self.assertEqual(result.stdout, SUM)
        self.assertEqual(
            len(
                [
                    *self.folder.glob("anywarp-*/*.ptx"),
                    *self.folder.glob("*.json"),
                    *self.folder.glob("cache"),
                ]
            ),
            3,
        )


if __name__ == "__main__":
    unittest.main()
