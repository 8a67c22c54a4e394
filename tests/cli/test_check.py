"""tilemul check."""

import json
import os
import platform
import pty
import subprocess
from pathlib import Path

import pytest

FIRST_RECORD = Path(__file__).with_name("record_v1.json")


@pytest.fixture(scope="module")
def fit(compile_c, system_libraries):
    return compile_c("fit", "-fopenmp", system_libraries / "openblas-pthread" / "libopenblas.so.0", "-lm")


def differences(done):
    return {run["variation"]: run["difference"] for run in json.loads(done.stdout)["runs"] if run["difference"]}


def test_a_steady_program_agrees_and_gets_a_record(cli, fit):
    done = cli("check", "--threads", 2, "--", fit, 10)
    assert done.stdout.startswith("All 5 runs agree.\n")
    for line in [
        "unchanged, on 1 thread, on 3 threads, with an older CPU's settings",
        "the standard output, 11 calls",
        "glibc 2.",
    ]:
        assert line in done.stdout
    assert "reached      libopenblas.so.0\nnot reached  none\n" in done.stdout
    assert "7 10 15 22" not in done.stdout
    assert "run 5 of 5, with an older CPU's settings" in done.stderr


@pytest.mark.parametrize("call", [1, 77, 65536, 65537, 2_999_999])
def test_chance_is_traced_to_its_call_although_the_output_agrees(cli, fit, call):
    done = cli("check", "--", fit, max(call + 1, 100), "chance", call, status=1)
    assert done.stdout.startswith("Run unchanged, the program differs.\n")
    assert f"The operands first differ in call {call}, ddot 3.\n" in done.stdout
    assert "without a seed" in done.stdout
    assert "standard output" not in done.stdout


def test_an_openmp_sum_is_blamed_on_the_threads_and_mended_by_the_switch(cli, fit):
    found = differences(cli("check", "--json", "--", fit, 9, "threads", 4, env={"OMP_NUM_THREADS": "1"}, status=1))
    assert "on 2 threads" in found
    assert set(found) <= {"on 2 threads", "on 3 threads"}
    assert "call 4, ddot" in found["on 2 threads"]
    assert "Add --reproducible" in found["on 2 threads"]
    cli("check", "--reproducible", "--", fit, 9, "threads", 4)


def test_libm_is_blamed_on_the_cpu_and_mended_by_the_switch(cli, fit):
    if platform.machine() != "x86_64" or "avx2" not in cli.json("info")["supported_isas"]:
        pytest.skip("needs an x86-64 CPU with FMA")
    found = differences(cli("check", "--json", "--", fit, 9, "libm", 5, status=1))
    assert list(found) == ["with an older CPU's settings"]
    assert "call 5, ddot" in found["with an older CPU's settings"]
    cli("check", "--reproducible", "--", fit, 9, "libm", 5)


def test_threads_may_make_their_calls_in_any_order(cli, fit):
    assert "400001 calls" in cli("check", "--", fit, 200_000, "race").stdout


def test_a_call_that_only_one_run_makes_is_named(cli, fit, tmp_path):
    for first, later, verdict in [(1, 2, "Only this run makes call 3, ddot 3."), (2, 1, "Only the first run makes")]:
        script = (
            f'n={first}; [ -e {first} ] && n={later}; touch {first}; for i in $(seq $n); do "$0" 1; done >/dev/null'
        )
        assert verdict in cli("check", "--", "sh", "-c", script, fit, cwd=tmp_path, status=1).stdout


def test_times_in_the_output_differ_until_they_are_ignored(cli):
    program = ["--", "sh", "-c", "echo result 42; echo took $(date +%N) ns, pid $$"]
    done = cli("check", *program, status=1)
    assert "All calls agree.\n  The standard output differs from line 2:\n    first run: took " in done.stdout
    assert "--ignore" in done.stdout
    cli("check", "--ignore", r"took \d+", *program, status=1)
    done = cli("check", "--ignore", r"took \d+", "--ignore", "pid .*", *program)
    assert "No call arrived" in done.stdout


@pytest.mark.parametrize("script", ["echo $$; echo done > /dev/stdout", "(sleep 0.3; echo $$) & echo done"])
def test_no_output_is_lost(cli, script):
    assert "The standard output differs" in cli("check", "--", "sh", "-c", script, status=1).stdout


def test_a_program_that_counts_its_cpus_is_found_even_on_one_thread(cli):
    if len(os.sched_getaffinity(0)) == 1:
        pytest.skip("needs two CPUs")
    program = ["/usr/bin/python3", "-c", "import os; print(len(os.sched_getaffinity(0)))"]
    assert list(differences(cli("check", "--json", "--threads", 1, "--", *program, status=1))) == ["on 1 thread"]


def test_a_signal_reaches_the_program_and_ends_the_check(cli, tmp_path):
    script = "trap 'echo cleaned >> log; exit 0' TERM; kill $PPID; while :; do sleep 0.05; done"
    cli("check", "--record", "r.json", "--", "sh", "-c", script, cwd=tmp_path, status=-15, timeout=60)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"log": "cleaned\n"}


def test_a_pattern_survives_a_very_long_line(cli):
    cli("check", "--ignore", "x.*", "--", "sh", "-c", "head -c 300000 /dev/zero | tr '\\0' x")


def test_files_are_compared_and_must_be_written_by_each_run(cli, tmp_path):
    def check(script, status):
        return cli("check", "--output", "out", "--", "sh", "-c", script, cwd=tmp_path, status=status)

    assert "the standard output, out, 0 calls" in check("echo 1 > out", 0).stdout
    assert "did not write out" in check("true", 2).stderr
    assert (tmp_path / "out").read_text() == "1\n"
    assert "The file out differs from line 2:" in check("(echo 1; echo $$) > out", 1).stdout
    binary = "(head -c 8 /dev/zero; test -e seen && echo b || echo a; touch seen) > out"
    assert "The file out differs from byte 9." in check(binary, 1).stdout
    assert "not a regular file" in cli("check", "--output", tmp_path, "--", "true", status=2).stderr


def test_every_run_gets_the_standard_input(cli, tmp_path):
    text = "".join(f"{number}\n" for number in range(50_000))
    (tmp_path / "input").write_text(text)
    program = ["check", "--", "cmp", "-", tmp_path / "input"]
    cli(*program, input=text)
    with (tmp_path / "input").open() as file:
        cli(*program, stdin=file)


def test_an_input_that_never_ends_is_not_waited_for(cli):
    reading, writing = os.pipe()
    cli("check", "--", "true", stdin=reading, timeout=60)
    os.close(reading)
    os.close(writing)
    with Path("/dev/zero").open() as zeros:
        cli("check", "--", "head", "-c", 100_000, stdin=zeros, timeout=60)


def test_a_terminal_shows_the_calls_as_they_come(cli, fit):
    terminal, line = pty.openpty()
    subprocess.run([cli.path, "check", "--", "sh", "-c", '"$0" 6; sleep 0.5', fit], stdin=line, stderr=line, check=True)
    assert b"\rtilemul: run 2 of " in (shown := os.read(terminal, 4000))
    assert b"s, 7 calls" in shown
    os.close(terminal)
    os.close(line)


def test_a_failure_is_an_error_at_first_and_a_difference_later(cli):
    done = cli("check", "--", "sh", "-c", "echo no data >&2; exit 1", status=2)
    assert "exited with the status 1\n    no data\n" in done.stderr
    done = cli("check", "--threads", 2, "--", "sh", "-c", '[ "$OMP_NUM_THREADS" != 3 ] || kill $$', status=1)
    assert "Run on 3 threads, the program differs.\n  The program was ended by a signal" in done.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name a program"),
        (["--", "no-such-program"], "cannot run no-such-program"),
        (["--ignore", "(", "--", "true"], "no regular expression"),
        (["--record", "/no/such/folder/r.json", "--", "true"], "cannot write"),
        (["-o", "same", "--record", "./same", "--", "true"], "choose another file"),
        (["--against", "/no/such/file"], "cannot read"),
        (["--against", "/dev/zero"], "cannot use /dev/zero"),
    ],
)
def test_bad_input_has_the_status_2(cli, words, cause):
    done = cli("check", *words, status=2)
    assert cause in done.stderr
    assert done.stdout == ""


def test_a_record_repeats_its_check_and_finds_the_calls_that_differ(cli, fit, tmp_path):
    def check(*words, spoil=0, status=0):
        return cli("check", *words, env={"SPOIL": str(spoil)}, cwd=tmp_path, status=status)

    for call, place in [(7, "call 7, ddot 3."), (1000, "calls 993 to 1001, which begin with ddot 3.")]:
        script = f'"$0" 1000 variable {call} > out; echo $PYTHONHASHSEED at $$'
        made = check("--reproducible", "--record", "r.json", "-o", "out", "--ignore", "at .*", "sh", "-c", script, fit)
        record = json.loads((tmp_path / "r.json").read_text())
        assert (record["format_version"], record["calls"]["count"]) == (1, 1001)
        assert record["settings"]["environment"]["OMP_NUM_THREADS"] == "1"
        assert record["digest"] in made.stdout
        assert record["digest"] in check("--against", "r.json", "--threads", 3).stdout
        assert f"The operands first differ in {place}" in check("--against", "r.json", spoil=1, status=1).stdout

    check("--record", "r.json", "--", fit, 3, "chance", 1, status=1)
    assert json.loads((tmp_path / "r.json").read_text()) == record
    assert sorted(file.name for file in tmp_path.iterdir()) == ["out", "r.json"]


def test_wrong_results_of_the_same_operands_are_not_blamed_on_the_program(cli, fit, tmp_path):
    record = json.loads(FIRST_RECORD.read_text())
    other = cli("check", "--json", "--", fit, 100, "variable", 1, env={"SPOIL": "1"})
    record |= {key: json.loads(other.stdout)[key] for key in ["digest", "calls"]}
    record["calls"]["spans"] = json.loads(FIRST_RECORD.read_text())["calls"]["spans"]
    record["calls"]["spans"][2]["results"] = "0" * 16
    (tmp_path / "r.json").write_text(json.dumps(record))
    done = cli("check", "--against", tmp_path / "r.json", "--", fit, 100, status=1)
    assert "The operands agree, but the results differ, in call 3, ddot 3." in done.stdout


def test_a_record_of_the_first_format_still_holds(cli, fit):
    assert "This run agrees with the record." in cli("check", "--against", FIRST_RECORD, "--", fit, 100).stdout
    cli("check", "--against", FIRST_RECORD, "--", fit, 101, status=1)


@pytest.mark.parametrize("form", ["utf-8-sig", "crlf"])
def test_a_record_that_an_editor_has_saved_holds(cli, fit, tmp_path, form):
    file = tmp_path / "r.json"
    file.write_text(FIRST_RECORD.read_text(), **({"newline": "\r\n"} if form == "crlf" else {"encoding": form}))
    cli("check", "--against", file, "--", fit, 100)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "a later tilemul"),
        ({"format": "other"}, "other JSON"),
        ({"agreed": False}, "did not agree"),
        ({"standard_output": "0" * 16}, "not that of its parts"),
        ({"standard_output": "zero"}, "is no digest"),
        ({"calls": {}}, "count"),
    ],
)
def test_a_record_that_cannot_be_used_is_refused_before_anything_runs(cli, tmp_path, change, cause):
    (tmp_path / "r.json").write_text(json.dumps(json.loads(FIRST_RECORD.read_text()) | change))
    assert cause in cli("check", "--against", "r.json", "--", "touch", "ran", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "ran").exists()


def test_a_record_keeps_the_fast_mode(cli, tmp_path):
    record, program = tmp_path / "record.json", ("sh", "-c", "echo $TILEMUL_FAST")
    cli("check", "--fast", "--record", record, "--", *program)
    assert json.loads(record.read_text())["settings"]["fast"]
    cli("check", "--against", record)
