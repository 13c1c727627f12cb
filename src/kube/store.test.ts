import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { keyOf } from "../api/core.ts";
import { Store } from "./store.ts";

const item = (name: string, zone?: string) => ({
  metadata: { name, namespace: "ns", uid: name, resourceVersion: "1", creationTimestamp: "" },
  zone,
});
type Item = ReturnType<typeof item>;
const byZone = (each: Item) => each.zone;
const mapOf = (items: Item[]) => new Map(items.map((each) => [keyOf(each.metadata), each]));

function setUp() {
  const onError = vi.fn();
  const listener = vi.fn();
  const store = new Store<Item>(onError);
  store.onChange(listener);
  return { store, listener, onError };
}

describe("a store", () => {
  it("keeps its index, and a listener's copy, in step through any changes", () => {
    const names = fc.constantFrom("a", "b", "c");
    const items = fc.tuple(names, fc.constantFrom("x", "", undefined)).map((parts) => item(...parts));
    const steps = fc.oneof(
      items.map((each) => (store: Store<Item>) => store.put(each)),
      names.map((name) => (store: Store<Item>) => store.remove(`ns/${name}`)),
      fc
        .array(items)
        .map((all) => (store: Store<Item>) => store.replace(mapOf([...store.list().slice(1), ...all]))),
      fc.constant((store: Store<Item>) => store.find(byZone, "x")),
    );
    fc.assert(
      fc.property(fc.array(steps, { maxLength: 30, size: "max" }), (script) => {
        const { store } = setUp();
        const copy = new Set<Item | undefined>();
        store.onChange((previous, next) => {
          copy.delete(previous);
          copy.add(next);
        });
        for (const step of script) {
          step(store);
        }
        copy.delete(undefined);
        expect(copy).toEqual(new Set(store.list()));
        const zones = store.list().flatMap((each) => each.zone ?? []);
        expect(new Set(store.valuesOf(byZone))).toEqual(new Set(zones));
        for (const zone of ["x", ""]) {
          expect(new Set(store.find(byZone, zone))).toEqual(
            new Set(store.list().filter((each) => each.zone === zone)),
          );
        }
      }),
    );
  });

  it("reports only the differences of a new list, once all of it is in place", () => {
    const { store, listener } = setUp();
    const [kept, gone, added] = [item("kept", "x"), item("gone", "x"), item("added", "x")];
    store.replace(mapOf([kept, gone]));
    store.find(byZone, "x");
    listener.mockReset().mockImplementation(() => store.find(byZone, "x"));
    store.replace(mapOf([kept, added]));
    expect(listener.mock.calls).toEqual([
      [undefined, added],
      [gone, undefined],
    ]);
    expect(listener.mock.results[0]?.value).toEqual([kept, added]);
  });

  it("hands listeners an object's last state, and says nothing of one that it never had", () => {
    const { store, listener } = setUp();
    store.put(item("a", "first"));
    store.remove("ns/a", item("a", "last"));
    store.remove("ns/b", item("b"));
    expect(listener.mock.calls.slice(1)).toEqual([[item("a", "last"), undefined]]);
  });

  it("keeps an object on which an index throws, and indexes the others", () => {
    const { store, listener, onError } = setUp();
    const fragile = (each: Item) => each.zone!.toUpperCase();
    store.find(fragile, "X");
    store.replace(mapOf([item("bad"), item("good", "x")]));
    expect(store.find(fragile, "X")).toEqual([item("good", "x")]);
    expect(listener).toHaveBeenCalledTimes(2);
    expect(onError).toHaveBeenCalledOnce();
  });
});
