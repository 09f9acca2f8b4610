// What a person has typed or chosen, kept across a reload.

import { useCallback, useState } from "react";

function read<T>(key: string, fallback: T): T {
  const json = localStorage.getItem(key);
  return json === null ? fallback : JSON.parse(json);
}

/** The key must not change while the component lives. */
export function useStored<T>(key: string, fallback: T): [T, (value: T) => void] {
  const [value, setValue] = useState(() => read(key, fallback));
  const store = useCallback(
    (next: T) => {
      setValue(next);
      try {
        localStorage.setItem(key, JSON.stringify(next));
      } catch {
        // The browser's storage is full. An older value must not come back in this one's place.
        localStorage.removeItem(key);
      }
    },
    [key],
  );
  return [value, store];
}
