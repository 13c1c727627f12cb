import { createHash } from "node:crypto";

const HOST = /[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9])?(?::\d+)?/.source;
const COMPONENT = /[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*/.source;
const REFERENCE = new RegExp(
  `^((?:${HOST}/)?${COMPONENT}(?:/${COMPONENT})*)(?::(\\w[\\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?$`,
);
const LONGEST_REFERENCE = 512;

export interface Image {
  repository: string;
  /** As a node lists it. */
  name: string;
  id: string;
  /** False for the tags that stand for a failing pull. */
  exists: boolean;
}

/** Undefined for a malformed reference. */
export function parseImage(reference: string): Image | undefined {
  const match = reference.length > LONGEST_REFERENCE ? null : REFERENCE.exec(reference);
  const [, repository, tag = "latest", digest] = match ?? [];
  if (repository === undefined) {
    return undefined;
  }
  const name = digest === undefined ? `${repository}:${tag}` : `${repository}@${digest}`;
  const id = `${repository}@${digest ?? `sha256:${createHash("sha256").update(name).digest("hex")}`}`;
  return { repository, name, id, exists: tag !== "missing" && !tag.startsWith("bad") };
}

export interface Pull {
  image: Image;
  /** When it succeeds or fails, in wall time. */
  endsAtMs: number;
}

/** The pulls that one node has begun, by image name. */
export type Pulls = ReadonlyMap<string, Pull>;

/** What a node shows in `status.images`. */
export function cachedImages(pulls: Pulls, nowMs: number): { names: string[]; sizeBytes: number }[] {
  const cached = [...pulls.values()].filter((pull) => pull.image.exists && pull.endsAtMs <= nowMs);
  // A kubelet reports fifty at most.
  return cached
    .slice(0, 50)
    .map(({ image }) => ({ names: [...new Set([image.id, image.name])], sizeBytes: 1e8 }));
}
