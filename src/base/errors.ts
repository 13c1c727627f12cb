/** A failure that the user can mend. It is shown as one line, cause then remedy, with no stack trace. */
export class UserError extends Error {
  readonly exitCode: number = 1;
}

/** A wrong flag or variable. */
export class UsageError extends UserError {
  override readonly exitCode: number = 2;
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === "") {
    return error.errors.map(messageOf).join("; ");
  }
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const hasCode = error instanceof Error && "code" in error;
  return hasCode && typeof error.code === "string" ? error.code : undefined;
}
