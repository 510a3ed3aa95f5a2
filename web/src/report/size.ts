// The size of an element, for parts that draw only what fits.

import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";

export function useSize() {
  const [box, size] = [useRef<HTMLDivElement>(null), useSignal({ width: 0, height: 0 })];
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const observer = new ResizeObserver(() => {
      size.value = { width: element.clientWidth, height: element.clientHeight };
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return { box, ...size.value };
}
