// The JSON routes. A failure is thrown with `errors`: each has a message and a next step.

export class Failure extends Error {
  constructor(errors, status = 0) {
    super(errors[0].message);
    Object.assign(this, { errors, status });
  }
}

const UNREACHABLE = { message: "the board's server does not answer", next_step: "check that `helmctl serve` is running" };

export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

async function request(address, options) {
  let response, body;
  try {
    response = await fetch(`/api/${address}`, options);
    body = await response.json();
  } catch {
    throw new Failure([UNREACHABLE]);
  }
  if (!response.ok) throw new Failure(body.errors, response.status);
  return body;
}

export const get = (path, query) => request(withQuery(path, query));

export const post = (path, body = {}, query = {}) =>
  request(withQuery(path, query), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
