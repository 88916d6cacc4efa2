// Map projections. A position is [latitude, longitude] in degrees; a place is {east, north} in km on a plane.

const RADIUS_KM = 6371;
const RADIAN = Math.PI / 180;
const LAST_LATITUDE = 85; // of the Mercator map
export const EQUATOR_KM = 2 * Math.PI * RADIUS_KM;

/** The value nearest to 0 that differs from this one by whole periods. */
export const wrapped = (value, period) => value - period * Math.round(value / period);

/** Its km are true at the equator. */
export const mercator = {
  period: EQUATOR_KM,
  place([latitude, longitude]) {
    const north = Math.asinh(Math.tan(RADIAN * Math.max(-LAST_LATITUDE, Math.min(latitude, LAST_LATITUDE))));
    return { east: RADIUS_KM * RADIAN * longitude, north: RADIUS_KM * north };
  },
  position: ({ east, north }) => [
    Math.atan(Math.sinh(north / RADIUS_KM)) / RADIAN,
    wrapped(east / RADIUS_KM / RADIAN, 360),
  ],
  stretch: ([latitude]) => 1 / Math.cos(RADIAN * Math.min(Math.abs(latitude), LAST_LATITUDE)),
};

/** The azimuthal equidistant projection, on which distance and bearing from a radar are true. */
export function around([siteLatitude, siteLongitude]) {
  const [siteSine, siteCosine] = [Math.sin(RADIAN * siteLatitude), Math.cos(RADIAN * siteLatitude)];
  return {
    place([latitude, longitude]) {
      const [sine, cosine] = [Math.sin(RADIAN * latitude), Math.cos(RADIAN * latitude)];
      const turn = RADIAN * (longitude - siteLongitude);
      const arc = Math.acos(Math.min(siteSine * sine + siteCosine * cosine * Math.cos(turn), 1));
      const km = RADIUS_KM * (arc ? arc / Math.sin(arc) : 1);
      return {
        east: km * cosine * Math.sin(turn),
        north: km * (siteCosine * sine - siteSine * cosine * Math.cos(turn)),
      };
    },
    position({ east, north }) {
      const [arc, bearing] = [Math.hypot(east, north) / RADIUS_KM, Math.atan2(east, north)];
      const sine = siteSine * Math.cos(arc) + siteCosine * Math.sin(arc) * Math.cos(bearing);
      const turn = Math.atan2(Math.sin(bearing) * Math.sin(arc) * siteCosine, Math.cos(arc) - siteSine * sine);
      return [Math.asin(sine) / RADIAN, wrapped(siteLongitude + turn / RADIAN, 360)];
    },
  };
}
