import { existsSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Child, scratchDirectory } from "./processes.ts";

function shell(script) {
  const scratch = scratchDirectory(join(tmpdir(), "processes test $x '"));
  const logPath = join(scratch.path, "log");
  const child = new Child({ name: "it", command: "/bin/sh", args: ["-c", script], logPath });
  onTestFinished(() => child.stop().then(() => scratch.remove()));
  return { child, scratch, log: () => readFileSync(logPath, "utf8") };
}

test.each([
  ["echo one; echo two >&2; exit 3", "it ended (3): two"],
  ["echo 'error: no such flag'; echo 'See --help'; exit 2", "it ended (2): error: no such flag"],
  ["kill -KILL $$", "it ended (SIGKILL): it printed nothing"],
])("a child that runs %j is reported", async (script, message) => {
  const error = await new Promise((resolve) => shell(script).child.onCrash(resolve));
  expect(error).toMatchObject({ message });
});

test("a child that ignores SIGTERM is killed after its grace, which is no crash", async () => {
  const { child, scratch, log } = shell("trap '' TERM; echo up; sleep 60");
  const onCrash = vi.fn();
  child.onCrash(onCrash);
  await expect.poll(log).toBe("up\n");
  await child.stop(50);
  expect(await child.exited).toBe("SIGKILL");
  expect(onCrash).not.toHaveBeenCalled();
  await scratch.remove();
  expect(existsSync(scratch.path)).toBe(false);
});
