// Addresses, and calls to the JSON API. All are relative, so a proxy may add a prefix.

export function address(path, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return query ? `${path}?${query}` : path;
}

export const pick = (given, ...names) => Object.fromEntries(names.map((name) => [name, given[name]]));

export const spanOf = (given) => pick(given, "range", "from", "to");

export const ask = (name, parameters) => call(address(`api/${name}`, parameters));

export const signIn = (token) =>
  call("session", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ token }),
  });

// A mistake in the parameters is the view's to show, beside the controls that can mend it.
export function mistake(failure) {
  if (failure.status !== 400) throw failure;
  return { mistake: failure.message };
}

async function call(url, options) {
  const response = await fetch(url, { signal: AbortSignal.timeout(60_000), ...options }).catch(() => {
    throw new Error("The server does not answer. What is shown may be out of date.");
  });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({ error: `The server said ${response.status}.` }));
  throw Object.assign(new Error(body.error), { status: response.status });
}
