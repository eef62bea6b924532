# SPDX-License-Identifier: GPL-2.0
"""rdma-insight, named by $INSIGHT, on the stored samples and on made-up reports."""
import gzip
import io
import json
import os
import re
import subprocess
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
SAMPLE = HERE / "report-v1.tar.gz"
NOW = "2026-12-25T13:20:00.000Z"
MIB = 1 << 20


def members_of(source):
    data = source.read_bytes() if isinstance(source, Path) else source
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        return {Path(member.name).name: tar.extractfile(member).read()
                for member in tar if member.isfile()}


def rows_of(members, view):
    return [json.loads(line) for line in members[f"{view}.jsonl"].splitlines()]


def as_tar(members, mode="w:gz", prefix="report/"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as tar:
        for name, contents in members.items():
            info = tarfile.TarInfo(prefix + name)
            info.size = len(contents)
            tar.addfile(info, io.BytesIO(contents))
    return data.getvalue()


def with_manifest(members, **changes):
    manifest = json.loads(members["manifest.json"]) | changes
    return members | {"manifest.json": json.dumps(manifest).encode()}


def made_up(host="node", **views):
    members = members_of(SAMPLE)
    views.setdefault("devices", [{"DEV": "mlx5_0", "DEV_INDEX": 0}])
    listed = {}
    for view in json.loads(members["manifest.json"])["views"]:
        rows = views.get(view, [])
        members[f"{view}.jsonl"] = "".join(json.dumps(r) + "\n" for r in rows).encode()
        listed[view] = {"rows": len(rows)}
    return as_tar(with_manifest(members, host=host, time=NOW, views=listed))


def ring(*rows):
    """Each row is a second after the one before, and the first 10 minutes old."""
    base = {"DEV": "mlx5_0", "PO": "1", "UID": "0", "PID": "812", "COMM": "trainer"}
    return [base | {"SEQ": str(n + 1),
                    "TIME": f"2026-12-25T13:{10 + n // 60}:{n % 60:02}.000Z"} | row
            for n, row in enumerate(rows)]


def context(number=0, **keys):
    return {"DEV": "mlx5_0", "DEV_INDEX": 0, "CTXN": number, "tgid": 100 + number,
            "process": f"job{number}", "pds": 1} | keys


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def insight(self, status, *args, reports=(), **more):
        for number, report in enumerate(reports):
            path = self.scratch / str(number)
            path.write_bytes(report)
            args += "--from", path
        more.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run([os.environ["INSIGHT"], *args], stderr=subprocess.PIPE,
                              encoding="utf-8", timeout=120, **more)
        self.assertEqual(done.returncode, status, done)
        return done

    def json(self, status, *args, report):
        return json.loads(self.insight(status, "-j", *args, reports=[report]).stdout)

    def findings(self, *reports):
        return json.loads(self.insight(1, "-j", reports=reports).stdout)["findings"]


class Samples(Case):
    def test_every_row_of_version_1_is_read(self):
        members, report = members_of(SAMPLE), SAMPLE.read_bytes()
        entries = self.json(0, "log", report=report)["entries"]
        for name, view in ("rdma_verbs", "failures"), ("rdma_cm", "cm_failures"):
            self.assertEqual(
                sorted((e["seq"], e["time"], e["cause"]) for e in entries
                       if e["ring"] == name and "seq" in e),
                [(int(r["SEQ"]), r["TIME"], r.get("CAUSE"))
                 for r in rows_of(members, view)])

        processes = self.json(0, "top", report=report)["processes"]
        contexts = rows_of(members, "contexts")
        self.assertEqual(sum(p["gpu_bytes"] for p in processes), 4096 * sum(
            c["peer_pages"] + c["dmabuf_pages"] for c in contexts))

        metrics = self.insight(0, "metrics", reports=[report]).stdout
        self.assertEqual(sum(map(int, re.findall(r"^rdma_mrs\S* (.*)", metrics, re.M))),
                         len(rows_of(members, "mrs")))
        self.assertIn('rdma_dmabuf_bytes{exporter="udmabuf"} 65536\n', metrics)

    def test_version_1_keeps_its_findings(self):
        found = {(f["what"], f["cause"], f.get("owner", {}).get("cgroup"))
                 for f in self.findings(SAMPLE.read_bytes())}
        self.assertLessEqual({
            ("reg_mr", "memlock", "/job-4711"), ("qp_error", "bad_rkey", "/job-4711"),
            ("qp_error", "no_ack", "/job-4711"), ("port_down", None, None),
            ("REJECTED", None, "/job-4711"), ("odp_thrashing", None, "/job-4711"),
            ("revoked_memory", None, "/job-4711"), ("near_memlock", None, "/job-4711"),
        }, found)

    def test_a_stock_kernel_is_not_called_healthy(self):
        report = (HERE / "report-v1-stock.tar.gz").read_bytes()
        status = self.insight(2, reports=[report]).stdout
        self.assertIn("CONFIG_INFINIBAND_VERBS_DEBUGFS", status)
        self.assertNotIn("No problem", status)
        self.assertRegex(self.insight(2, "top", reports=[report]).stdout,
                         r"\d+ loader( +-){8}\n")
        self.assertNotRegex(self.insight(0, "metrics", reports=[report]).stdout,
                            r'(?m)^rdma_(?!view_up)|"(resources|odp|cm)"} 1')


class PackedAgain(Case):
    def same(self, report):
        want = self.insight(1, reports=[SAMPLE.read_bytes()]).stdout
        self.assertEqual(self.insight(1, reports=[report]).stdout, want)

    def test_other_compressions(self):
        for mode in "w", "w:xz", "w:bz2":
            self.same(as_tar(members_of(SAMPLE), mode))
        self.same(gzip.compress(SAMPLE.read_bytes()))

    def test_zip(self):
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, contents in members_of(SAMPLE).items():
                archive.writestr(f"für den Support/{name}", contents)
        self.same(data.getvalue())

    def test_another_order_and_other_files(self):
        members = dict(reversed(members_of(SAMPLE).items()))
        self.same(as_tar({"._manifest.json": b"\0", "notes.txt": b"hi"} | members,
                         prefix="./"))

    def test_saved_on_windows(self):
        self.same(as_tar({
            name: b"\xef\xbb\xbf" + contents.replace(b"\n", b"\r\n") + b"\r\n"
            for name, contents in members_of(SAMPLE).items()}))

    def test_saved_without_the_last_newline(self):
        self.same(as_tar({name: contents.rstrip(b"\n")
                          for name, contents in members_of(SAMPLE).items()}))

    def test_standard_input(self):
        with SAMPLE.open("rb") as stdin:
            self.assertIn("memlock", self.insight(1, "--from", "-", stdin=stdin).stdout)


class Refusals(Case):
    def refused(self, report, why):
        done = self.insight(2, reports=[report])
        self.assertRegex(done.stderr, why)
        self.assertEqual(done.stdout, "")

    def test_truncated(self):
        members, whole = members_of(SAMPLE), SAMPLE.read_bytes()
        for length in 0, 1, 20, len(whole) // 2, len(whole) - 1:
            self.refused(whole[:length], "truncated")
        self.refused(as_tar(members, "w")[:20000], "truncated")
        self.refused(as_tar({n: c for n, c in members.items() if n != "mrs.jsonl"}),
                     "truncated: it lacks mrs.jsonl")
        members["qps.jsonl"] = members["qps.jsonl"].split(b"\n", 1)[1]
        self.refused(as_tar(members), "truncated: qps.jsonl has")

    def test_corrupt(self):
        whole = bytearray(SAMPLE.read_bytes())
        whole[-6] ^= 1
        self.refused(bytes(whole), "damaged: its compressed data is corrupt")
        for line in b"{", b"[1]", b'{"a": -1}', b'{"a": 1} x', b"[" * 1000:
            self.refused(as_tar(members_of(SAMPLE) | {"pds.jsonl": b"{}\n" + line}),
                         "line 2 of pds.jsonl is not a row")

    def test_newer(self):
        manifest = with_manifest(members_of(SAMPLE), version=2)["manifest.json"]
        self.refused(as_tar({"manifest.json": manifest}), "version 2, which is newer")

    def test_oversized(self):
        info = tarfile.TarInfo("mrs.jsonl")
        info.size = 513 * MIB
        self.refused(gzip.compress(info.tobuf()), "too large.* 512 MiB")
        self.refused(SAMPLE.read_bytes() + gzip.compress(bytes(MIB)) * 513, "too large")
        self.refused(as_tar({str(n): b"" for n in range(1001)}), "at most 1000 files")
        self.refused(made_up(failures=[{}] * 1025), "at most 1024 rows")
        self.refused(made_up(pds=[{"a": "x" * 65536}]), "line 1 of pds.jsonl")

    def test_something_else(self):
        self.refused(b"SEQ TIME DEV\n" * 100, "not a report")
        self.refused(as_tar({"README": b"hi"}), "not a report.*no manifest")
        members = members_of(SAMPLE)
        self.refused(as_tar(members | {f"b/{n}": c for n, c in members.items()}),
                     "more than one report")
        for path, why in (self.scratch, "directory"), ("/nowhere", "No such file"):
            self.assertIn(why, self.insight(2, "--from", path).stderr)

    def test_wrong_arguments(self):
        for args in ("tops", "--since 2026-02-30T00:00:00Z", "--since 5w",
                     "top --pid 1",
                     "top --sort x", "top --by x", "log --pid x", "metrics x.txt",
                     "report", "status x", "metrics -j", "--bogus", "top --interval 0"):
            self.assertNotEqual(self.insight(2, *args.split()).stderr, "")

    def test_nothing_is_lost_on_writing(self):
        link = self.scratch / "link.prom"
        link.symlink_to("/dev/null")
        for path, why in (link, "not a regular"), ("/nowhere/a.prom", "cannot write"):
            done = self.insight(2, "metrics", path, "--from", SAMPLE)
            self.assertIn(why, done.stderr)
        self.assertTrue(link.is_symlink())
        with open("/dev/full", "w") as full:
            self.insight(2, "metrics", "--from", SAMPLE, stdout=full)


class Words(Case):
    def sentences(self, view, rows):
        entries = self.json(0, "log", report=made_up(**{view: ring(*rows)}))["entries"]
        self.assertEqual(len(entries), len(rows))
        for entry in entries:
            self.assertNotRegex(entry["text"], "gives the cause|knows no cause|[?{}]")
            self.assertTrue(entry["advice"], entry)
        return {entry["text"] for entry in entries}

    def causes(self, path, prefix):
        source = (ROOT / "drivers/infiniband/core" / path).read_text()
        causes = re.findall(rf'\[{prefix}\w+\] = "(\w+)"', source)
        self.assertGreaterEqual(len(causes), 5)
        return causes

    def test_every_cause_of_a_verb_or_a_queue(self):
        causes = self.causes("failure/names.c", "IB_CAUSE_")
        for what in "reg_mr", "qp_error":
            rows = [{"WHAT": what, "QPN": "7", "CAUSE": cause} for cause in causes]
            self.assertEqual(len(self.sentences("failures", rows)), len(causes))

    def test_every_cause_of_a_connection(self):
        causes = self.causes("cma_format.c", "CMA_CAUSE_")
        rows = [{"EVENT": "UNREACHABLE", "DST": "192.0.2.1:1", "CAUSE": cause}
                for cause in causes]
        self.assertEqual(len(self.sentences("cm_failures", rows)), len(causes))

    def test_a_newer_cause_keeps_its_details(self):
        row = {"WHAT": "new_verb", "CAUSE": "new_cause", "count": "3"}
        self.assertRegex(self.findings(made_up(failures=ring(row)))[0]["text"],
                         r"new_verb.*new_cause \(count=3\)")


class Findings(Case):
    def test_window(self):
        report = made_up(failures=ring({"WHAT": "reg_mr"}))
        self.assertIn("10 minutes ago", self.findings(report)[0]["text"])
        self.insight(1, "--since", "10m", reports=[report])
        self.assertRegex(self.insight(0, "--since", "599s", reports=[report]).stdout,
                         r"\ANo problem.*1 older failure.*\n\Z")

    def test_device_near_its_limit(self):
        limit = {"DEV": "mlx5_0", "DEV_INDEX": 0, "RESOURCE": "qp", "MAX": 1000}
        contexts = [context(0, qps=100), context(1, qps=700)]
        self.insight(0, reports=[made_up(limits=[limit | {"USED": 799}])])
        found, = self.findings(made_up(limits=[limit | {"USED": 800}],
                                       contexts=contexts))
        self.assertRegex(found["text"], r"80% of the 1000.*job1 \(pid 101\) holds 700")

    def test_one_unmap_is_no_thrashing(self):
        region = {"DEV_INDEX": 0, "CTXN": 0, "MRN": 5, "page_faults": 9000,
                  "page_invalidations_handled": 1}
        self.insight(0, reports=[made_up(odp_mrs=[region], contexts=[context(
            odp_pages=9000, odp_faults=9000, odp_invalidations=9000, age=10)])])

    def test_only_what_belongs_together_is_joined(self):
        lost = {"WHAT": "qp_error", "QPN": "7", "CAUSE": "no_ack"}
        findings = self.findings(made_up(failures=ring(
            {"WHAT": "port_down"}, lost, lost | {"PO": "2", "COMM": "other_port"},
            lost | {"DEV": "mlx5_1"}, {"WHAT": "port_up", "down_ms": "4000"},
            lost | {"COMM": "later"}, {"WHAT": "device_fatal", "DEV": "mlx5_2"},
            {"WHAT": "reg_mr", "CAUSE": "device_removed", "DEV": "mlx5_2"})))
        self.assertEqual(
            [(f["what"], [r["what"] for r in f["related"]]) for f in findings],
            [("device_fatal", ["reg_mr"]), ("port_down", ["qp_error"])]
            + [("qp_error", [])] * 3)
        self.assertEqual(findings[1]["related"][0]["count"], 1)

    def joined(self, **views):
        return sorted((f["what"], sorted(r["what"] for r in f["related"]))
                      for f in self.findings(made_up(**views)))

    def test_a_device_is_not_blamed_for_one_that_had_its_name(self):
        rows = ring({"WHAT": "port_down"}, {"WHAT": "device_fatal"}, *[{}] * 58,
                    {"WHAT": "create_cq", "CAUSE": "firmware"},
                    {"WHAT": "qp_error", "CAUSE": "no_ack"},
                    {"WHAT": "reg_mr", "CAUSE": "device_removed"})
        rows = [row for row in rows if "WHAT" in row]
        for number, row in enumerate(rows, 1):
            row["SEQ"] = str(number)
        qp1 = {"DEV": "mlx5_0", "DEV_INDEX": 0, "PO": 1, "QPN": 1, "TYPE": "GSI",
               "MODULE": "ib_core"}
        self.assertEqual(self.joined(failures=rows, qps=[qp1 | {"age": 570}]),
                         [("create_cq", []), ("device_fatal", ["reg_mr"]),
                          ("qp_error", [])])
        self.assertEqual(self.joined(failures=rows, qps=[qp1 | {"age": 601}]),
                         [("device_fatal", ["create_cq", "reg_mr"]),
                          ("port_down", ["qp_error"])])

    def test_a_device_that_answers_has_not_died(self):
        self.assertEqual(self.joined(failures=ring(
            {"WHAT": "device_fatal"}, {"WHAT": "qp_error", "STATUS": "QP_FATAL"},
            {"WHAT": "qp_error", "STATUS": "QP_ACCESS_ERR"},
            {"WHAT": "create_cq", "CAUSE": "firmware", "status": "0x8"})),
            [("create_cq", []), ("device_fatal", ["qp_error"]), ("qp_error", [])])

    def test_a_qp_breaks_just_before_its_outage_is_recorded(self):
        rows = ring({"WHAT": "port_down"}, {"WHAT": "qp_error", "CAUSE": "port_down"},
                    {"WHAT": "port_down"})
        rows[0]["TIME"] = "2026-12-25T13:09:00.000Z"
        rows[2]["TIME"] = "2026-12-25T13:10:01.200Z"
        found, = self.findings(made_up(failures=rows))
        self.assertEqual((found["first_time"], len(found["related"])),
                         (rows[2]["TIME"], 1))

    def test_a_late_error_may_be_from_an_outage(self):
        rows = ring({"WHAT": "port_down"}, {"WHAT": "port_up", "down_ms": "1000"}, {},
                    {"WHAT": "qp_error", "CAUSE": "no_ack", "late": "1"})
        rows[2]["TIME"] = "2026-01-01T00:00:00Z"
        self.assertRegex(self.insight(1, reports=[made_up(failures=rows)]).stdout,
                         r"\Acritical: port 1 .*\n  Maybe so: trainer")

    def test_a_connection_is_not_laid_to_another_port(self):
        ports = [{"DEV": "mlx5_0", "DEV_INDEX": 0, "PO": port, "STATE": state,
                  "NDEV_UP": 0} for port, state in ((1, "ACTIVE"), (2, "DOWN"))]
        timeout, = ring({"EVENT": "UNREACHABLE", "CAUSE": "timeout"})
        del timeout["PO"]
        found, = self.findings(made_up(ports=ports, cm_failures=[timeout],
                                       failures=ring({"WHAT": "port_down", "PO": "2"})))
        self.assertEqual(found["cause"], "timeout")

    def living_error(self, age):
        members = members_of(made_up(qps=[{
            "DEV": "mlx5_0", "DEV_INDEX": 0, "QPN": 7, "error": "LOC_PROT_ERR",
            "error_cause": "-", "error_age": age}]))
        views = json.loads(members["manifest.json"])["views"]
        views["failures"]["unread"] = "they need root"
        return as_tar(with_manifest(members, views=views))

    def test_a_living_error_without_a_cause(self):
        found, = self.findings(self.living_error(190))
        self.assertIn("3 minutes ago: the device refused access", found["text"])

    def test_an_age_of_two_seconds_can_be_little_more_than_one(self):
        since = "--since", "2026-12-25T13:19:58.900Z"
        for age, status, older in (0, 1, 0), (2, 1, 0), (3, 2, 1):
            told = self.json(status, *since, report=self.living_error(age))
            self.assertEqual(told["older_failures"], older)
            self.assertTrue(all(f["time"] <= NOW for f in told["findings"]), told)

    def test_dead_ends_on_two_nodes(self):
        def end(own, far, **keys):
            return ring({"WHAT": "qp_error", "QPN": str(own), "rqpn": str(far),
                         "sgid": f"::ffff:192.0.2.{own}", "sgid_index": "3",
                         "dgid": f"::ffff:192.0.2.{far}"} | keys)

        sender = made_up("a", failures=end(1, 2, mtu="4096", CAUSE="remote"))
        mismatch, error = sorted(self.findings(
            sender, made_up("b", failures=end(2, 1, mtu="1024", CAUSE="bad_length"))),
            key=lambda finding: finding["what"])
        self.assertIn("MTU is 4096 here and 1024 there", mismatch["text"])
        self.assertEqual((error["host"], error["cause"], error["related"][0]["host"]),
                         ("b", "bad_length", "a"))

        # The same QP numbers, but a connection between two other nodes
        stranger = end(2, 1, mtu="1024", sgid="::1", dgid="::2")
        self.assertEqual([f["what"] for f in self.findings(
            sender, made_up("c", failures=stranger))], ["qp_error"] * 2)

    def test_living_ends_on_two_nodes(self):
        def node(host, own, far, **keys):
            return made_up(host, qps=[{
                "DEV": "mlx5_0", "DEV_INDEX": 0, "QPN": own, "RQPN": far, "mtu": 1024,
                "STATE": "RTS", "sgid": f"::{own}", "dgid": f"::{far}", "sgid_index": 3,
                "gid_type": "RoCEv2"} | keys])

        near = node("a", 1, 2)
        self.assertIn("Paired both ends of 1 ",
                      self.insight(0, reports=[near, node("b", 2, 1)]).stdout)
        blanked = {"sgid": "xxx", "dgid": "xxx"}
        self.insight(0, reports=[node("a", 1, 2, **blanked),
                                 node("b", 2, 9, **blanked)])
        for keys, what, host in (({"gid_type": "RoCEv1"}, "gid_type_mismatch", "a"),
                                 ({"sgid": "::9"}, "gid_index_mismatch", "b"),
                                 ({"RQPN": 9}, "qpn_mismatch", "a")):
            found, = self.findings(near, node("b", 2, 1, **keys))
            self.assertEqual((found["what"], found["host"]), (what, host))

    @staticmethod
    def infiniband_port(lmc):
        return [{"DEV": "mlx5_0", "DEV_INDEX": 0, "PO": 1, "STATE": "ACTIVE",
                 "LMC": lmc}]

    def test_a_port_has_as_many_lids_as_its_lmc_says(self):
        def ends(lmc, dlid_of_a, dlid_of_b):
            return [made_up(host, ports=self.infiniband_port(lmc), qps=[{
                "DEV": "mlx5_0", "DEV_INDEX": 0, "PO": 1, "QPN": qpn, "RQPN": 3 - qpn,
                "STATE": "RTS", "slid": 8 * qpn, "dlid": dlid}])
                for host, qpn, dlid in (("a", 1, dlid_of_a), ("b", 2, dlid_of_b))]

        for right in (0, 16, 8), (2, 16, 11), (2, 19, 11):
            self.assertIn("Paired both ends of 1 ",
                          self.insight(0, reports=ends(*right)).stdout)
        for lmc, wrong in (0, 9), (0, 7), (2, 12), (2, 7):
            found, = self.findings(*ends(lmc, 16, wrong))
            self.assertEqual((found["what"], found["host"]), ("lid_mismatch", "a"))
            self.assertIn(f"LID 8, but the other sends to LID {wrong}", found["text"])

    def test_broken_ends_are_joined_by_any_of_their_lids(self):
        def ends(lmc):
            return [made_up(host, ports=self.infiniband_port(lmc), failures=ring({
                "WHAT": "qp_error", "CAUSE": cause, "QPN": str(qpn),
                "rqpn": str(3 - qpn), "slid": str(8 * qpn), "dlid": str(25 - 8 * qpn)}))
                for host, qpn, cause in (("a", 1, "remote"), ("b", 2, "bad_rkey"))]

        found, = self.findings(*ends(1))
        self.assertEqual((found["host"], found["related"][0]["host"]), ("b", "a"))
        self.assertEqual([f["what"] for f in self.findings(*ends(0))], ["qp_error"] * 2)


class Numbers(Case):
    def test_64_bits(self):
        most = 2**64 - 1
        report = made_up(
            failures=ring({"WHAT": "reg_mr", "CGROUP": str(most), "asked": str(most)}),
            events=[{"WHAT": "reg_mr", "COUNT": str(most)}],
            contexts=[context(pinned_pages=2**51 + 1)])
        found, = self.findings(report)
        self.assertEqual((found["owner"]["cgroup_id"], found["details"]["asked"]),
                         (most, most))
        self.assertEqual(self.json(0, "top", report=report)["processes"][0]
                         ["pinned_bytes"], 2**63 + 4096)
        metrics = self.insight(0, "metrics", reports=[report]).stdout
        self.assertIn(f"}} {most}\n", metrics)

    def test_series_are_bounded_and_sums_stay_right(self):
        report = made_up(contexts=[context(n, qps=2) for n in range(1000)])
        metrics = self.insight(0, "metrics", reports=[report]).stdout
        qps = re.findall(r'^rdma_objects.*type="qp"} (\d+)', metrics, re.M)
        self.assertEqual((len(qps), sum(map(int, qps))), (257, 2000))


unittest.main()
