"""The decisions of the shortcuts, over a package database in a temporary folder.

TestShortcutsMatchTheModules, in e2e, holds the same decisions against the real apt.
"""

import email
import inspect
import os
import pathlib
import sys
import tempfile
import time
import types
import unittest
from unittest import mock

from fleetpipe_payload.shortcuts import apt, aptdatabase, frames, imports, package_facts, service_facts

PACKAGES = [
    ("plain", "amd64", "1:1.0", "install ok installed"),
    ("held", "all", "1.0", "hold ok installed"),
    ("automatic", "amd64", "1.0", "install ok installed"),
    ("removed", "amd64", "1.0", "deinstall ok config-files"),
    ("foreign", "i386", "1.0", "install ok installed"),
]
LISTS = """Package files:
 100 /var/lib/dpkg/status
     release a=now
-100 http://a.test stable/main amd64 Packages
     release v=1,o=One, Inc.,a=stable,c=main
     origin a.test
Pinned packages:
"""
POLICY = """{0}:
  Installed: 1.0
  Candidate: {1}
  Version table:
     2.0 500
        500 http://b.test next/main amd64 Packages
 *** 1.0 100
       -100 http://a.test stable/main amd64 Packages
        100 /var/lib/dpkg/status
"""
UNCHANGED = {"changed": False, "cache_updated": False}


class Decisions(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = pathlib.Path(folder.name)
        for name in "updates", "info", "lists":
            (self.root / name).mkdir()
        (self.root / "info/removed:amd64.list").touch()
        (self.root / "extended_states").write_text("Package: automatic\nAuto-Installed: 1\n")
        self.write_status(PACKAGES)
        self.updated = int(time.time()) - 3600
        os.utime(self.root / "lists", (self.updated, self.updated))
        claims = set()
        self.task = types.SimpleNamespace(remember=claims.add, remembers=claims.__contains__)
        self.ask = self.patch(aptdatabase.Database, "ask", mock.Mock(return_value=""))
        self.patch(apt, "system_program", "/usr/bin/".__add__)
        self.patch(apt, "UPDATE_STAMPS", [str(self.root / "stamp"), str(self.root / "lists")])

    def patch(self, owner, name, value):
        patcher = mock.patch.object(owner, name, value)
        self.addCleanup(patcher.stop)
        return patcher.start()

    def write_status(self, packages):
        stanza = "Package: {}\nArchitecture: {}\nVersion: {}\nStatus: {}\n"
        (self.root / "status").write_text("\n".join(stanza.format(*package) for package in packages))

    def library(self):
        def place(setting):
            return str(self.root / setting.rpartition("::")[2])

        config = types.SimpleNamespace(
            find_file=place, find_dir=place, find=lambda _: "amd64", exists=lambda _: False, dump=str
        )
        return types.SimpleNamespace(
            config=config, TagFile=lambda file: map(email.message_from_bytes, file.read().split(b"\n\n"))
        )

    def result(self, *package, **options):
        params = dict(state="present", upgrade="no", purge=False, autoremove=False, update_cache=None)
        params.update({"package": list(package), "cache_valid_time": 0, "deb": None}, **options)
        try:
            if apt.is_update_due(params):
                return None
            return apt.idle_result(params, aptdatabase.Database(self.library()), self.task, cache_updated=False)
        except aptdatabase.DOUBTS:
            return None

    def test_what_is_installed_needs_nothing(self):
        want = dict(UNCHANGED, cache_update_time=self.updated)
        for names in [], ["plain", " held"], ["plain=1:1.0"]:
            self.assertEqual(self.result(*names), want, names)

    def test_other_names_are_left_to_the_module(self):
        for name in "automatic removed foreign foreign:i386 missing pla* plain=1.0 plain=* plain>=1 -h".split() + [""]:
            self.assertIsNone(self.result("plain", name), name)

    def test_options_that_ask_for_more(self):
        for option, value in dict(deb="a.deb", upgrade="dist", state="fixed", clean=True, from_the_future=1).items():
            self.assertIsNone(self.result("plain", **{option: value}), option)
        self.assertIsNone(self.result(autoremove=True))

    def test_absence(self):
        self.assertEqual(self.result("missing", "removed", state="absent"), {"changed": False})
        self.assertEqual(self.result("missing", state="absent", purge=True), {"changed": False})
        self.assertIsNone(self.result("removed", state="absent", purge=True))
        self.assertIsNone(self.result("foreign", state="absent"))

    def test_the_age_of_the_lists(self):
        self.assertTrue(self.result(update_cache=True, cache_valid_time=86400))
        self.assertIsNone(self.result(cache_valid_time=60))
        self.assertIsNone(self.result(update_cache=True))
        (self.root / "stamp").touch()
        self.assertTrue(self.result(cache_valid_time=3000))

    def test_the_newest(self):
        self.ask.return_value = POLICY.format("held", "2.0")
        self.assertIsNone(self.result("held", state="latest"))
        self.ask.return_value = POLICY.format("held", "1.0")
        self.assertTrue(self.result("held", state="latest"))
        self.assertIsNone(self.result("held", "plain", state="latest"))

    def test_unfinished_work_on_any_package(self):
        for status in "install ok half-configured", "install ok unpacked", "install reinstreq installed":
            self.write_status([*PACKAGES, ("other", "all", "1", status)])
            self.assertIsNone(self.result("plain"), status)
        self.write_status(PACKAGES)
        (self.root / "updates/0000").touch()
        self.assertIsNone(self.result("plain"))

    def test_apt_is_asked_again_only_after_a_change(self):
        self.assertTrue(self.result("plain"))
        self.ask.side_effect = aptdatabase.Unsure
        self.assertTrue(self.result("held"))
        (self.root / "preferences").touch()
        self.assertIsNone(self.result("held"))

    def test_marking(self):
        for names, want in ("plain held", True), ("plain automatic", False), ("missing", False), ("", False):
            command = ["/usr/bin/apt-mark", "manual", *names.split()]
            self.assertEqual(apt.is_idle_marking(command, self.library(), self.task), want, names)

    def test_facts_come_from_the_first_list_with_the_installed_version(self):
        self.write_status(PACKAGES[3:])
        record = "Package: foreign\nArchitecture: i386\nDescription: a\n Section: not this\n"
        self.ask.side_effect = [LISTS, POLICY.format("foreign:i386", "2.0"), record + "Section: libs\n"]
        ((name, package),) = package_facts.installed_packages(aptdatabase.Database(self.library())).items()
        found = name, package.installed.section, package.installed.origins[0].origin
        self.assertEqual(found, ("foreign:i386", "libs", "One, Inc."))
        self.ask.side_effect = [LISTS, POLICY.format("foreign:i386", "2.0"), record]
        with self.assertRaises(aptdatabase.Unsure):
            package_facts.installed_packages(aptdatabase.Database(self.library()))

    def test_a_deferred_import_happens_at_the_first_use(self):
        with mock.patch.dict(sys.modules):
            imports.defer("colorsys", "rgb_to_hsv")
            stand_in = sys.modules["colorsys"]
            from colorsys import rgb_to_hsv

            self.assertIs(sys.modules["colorsys"], stand_in)
            self.assertEqual(rgb_to_hsv(1, 0, 0), (0, 1, 1))
            self.assertIs(stand_in.hsv_to_rgb, sys.modules["colorsys"].hsv_to_rgb)

    def test_a_deferred_package_gives_its_modules(self):
        with mock.patch.dict(sys.modules):
            imports.defer("wsgiref")
            import wsgiref.util

            self.assertTrue(wsgiref.util.is_hop_by_hop("Connection"))

    def test_the_frames_are_those_that_inspect_finds(self):
        found = [(entry.frame, entry.filename) for entry in list(frames.stack())]
        self.assertEqual(found, [(entry.frame, entry.filename) for entry in inspect.stack()])

    def test_units_are_asked_for_at_once_or_else_one_by_one(self):
        def states(batch):
            listing = "a.service static -\nb@.service static -\nc.service masked -\n"
            replies = [(0, listing, ""), batch, *[(0, "ActiveState=alone\n", "")] * 3]
            module = type("Module", (), {"run_command": mock.Mock(side_effect=replies)})
            service_facts.install(self.task, module)
            module().run_command("/bin/systemctl list-unit-files --all")
            question = "/bin/systemctl show {}.service --property=ActiveState"
            return [
                module().run_command(question.format(unit))[1].partition("=")[2].strip() for unit in ("a", "b@", "c")
            ]

        both = "ActiveState=active\n\nActiveState=failed\n"
        self.assertEqual(states((0, both, "")), ["active", "alone", "failed"])
        for batch in (1, both, ""), (0, both, "a warning"), (0, "ActiveState=active\n", ""):
            self.assertEqual(states(batch), ["alone"] * 3, batch)


unittest.main()
