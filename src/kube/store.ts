import { type KubeObject, keyOf } from "../api/core.ts";
import { Listeners } from "../base/listeners.ts";

/** `previous` is undefined for a new object, and `next` for one that has gone. */
export type ChangeListener<T> = (previous: T | undefined, next: T | undefined) => void;

/** Says under which value an object is filed, if any. Declare it once: the function is the index's identity. */
export type Index<T> = (object: T) => string | undefined;

/** The cached objects of one kind, by `namespace/name`. They are shared, so nobody may change one. */
export class Store<T extends KubeObject> {
  #objects = new Map<string, T>();
  readonly #indexes = new Map<Index<T>, Map<string, Set<T>>>();
  readonly #listeners: Listeners<Parameters<ChangeListener<T>>>;
  readonly #onError: (error: unknown) => void;

  constructor(onError: (error: unknown) => void) {
    this.#onError = onError;
    this.#listeners = new Listeners(onError);
  }

  get size(): number {
    return this.#objects.size;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  list(): T[] {
    return [...this.#objects.values()];
  }

  /** The objects that the index files under this value. An index is built when it is first used. */
  find(index: Index<T>, value: string): T[] {
    return [...(this.#entries(index).get(value) ?? [])];
  }

  /** The values under which the index files at least one object. */
  valuesOf(index: Index<T>): string[] {
    return [...this.#entries(index).keys()];
  }

  /** Hears of later changes only. Read `list()` for what is already there. */
  onChange(listener: ChangeListener<T>, signal?: AbortSignal): void {
    this.#listeners.add(listener, signal);
  }

  put(object: T): void {
    const key = keyOf(object.metadata);
    const previous = this.#objects.get(key);
    this.#objects.set(key, object);
    this.#refile(previous, object);
    this.#listeners.emit(previous, object);
  }

  /** Listeners get `lastState` where it is given, because only that says why the object went. */
  remove(key: string, lastState?: T): void {
    const previous = this.#objects.get(key);
    if (previous !== undefined) {
      this.#objects.delete(key);
      this.#refile(previous, undefined);
      this.#listeners.emit(lastState ?? previous, undefined);
    }
  }

  /** Swaps in a whole new list, and only then tells the listeners what differs. */
  replace(objects: Map<string, T>): void {
    const before = this.#objects;
    const changes: Parameters<ChangeListener<T>>[] = [];
    for (const [key, next] of objects) {
      if (before.get(key) !== next) {
        changes.push([before.get(key), next]);
      }
    }
    for (const [key, previous] of before) {
      if (!objects.has(key)) {
        changes.push([previous, undefined]);
      }
    }
    this.#objects = objects;
    for (const [previous, next] of changes) {
      this.#refile(previous, next);
    }
    for (const [previous, next] of changes) {
      this.#listeners.emit(previous, next);
    }
  }

  #entries(index: Index<T>): Map<string, Set<T>> {
    let entries = this.#indexes.get(index);
    if (entries === undefined) {
      entries = new Map();
      this.#indexes.set(index, entries);
      for (const object of this.#objects.values()) {
        file(entries, this.#valueOf(index, object), object);
      }
    }
    return entries;
  }

  /** An object on which an index fails is left out of that index, and disturbs no other. */
  #valueOf(index: Index<T>, object: T): string | undefined {
    try {
      return index(object);
    } catch (error) {
      this.#onError(error);
      return undefined;
    }
  }

  #refile(previous: T | undefined, next: T | undefined): void {
    for (const [index, entries] of this.#indexes) {
      if (previous !== undefined) {
        unfile(entries, this.#valueOf(index, previous), previous);
      }
      if (next !== undefined) {
        file(entries, this.#valueOf(index, next), next);
      }
    }
  }
}

function file<T>(entries: Map<string, Set<T>>, value: string | undefined, object: T): void {
  if (value !== undefined) {
    entries.set(value, (entries.get(value) ?? new Set<T>()).add(object));
  }
}

function unfile<T>(entries: Map<string, Set<T>>, value: string | undefined, object: T): void {
  const objects = value === undefined ? undefined : entries.get(value);
  objects?.delete(object);
  if (value !== undefined && objects?.size === 0) {
    entries.delete(value);
  }
}
