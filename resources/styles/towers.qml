<!-- A cell is a sector if its azimuth is known, and a dot if not. Sectors shrink with the map, or a city would be grey. -->
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
      <rule key="sector" symbol="sector" label="Sector" filter="azimuth IS NOT NULL"/>
      <rule key="cell" symbol="cell" label="Cell without azimuth" filter="azimuth IS NULL"/>
    </rules>
    <symbols>
      <symbol name="sector" type="marker">
        <layer class="SimpleMarker">
          <prop k="name" v="quarter_circle"/>
          <prop k="color" v="110,110,110,90"/>
          <prop k="outline_color" v="110,110,110,160"/>
          <prop k="outline_width" v="0.1"/>
          <prop k="size" v="4.4"/>
          <data_defined_properties>
            <Option type="Map">
              <Option name="properties" type="Map">
                <Option name="angle" type="Map">
                  <Option name="active" type="bool" value="true"/>
                  <Option name="type" type="int" value="3"/>
                  <Option name="expression" type="QString" value="azimuth + 45"/>
                </Option>
                <Option name="size" type="Map">
                  <Option name="active" type="bool" value="true"/>
                  <Option name="type" type="int" value="3"/>
                  <Option name="expression" type="QString" value="scale_linear(@map_scale, 20000, 120000, 4.4, 1.6)"/>
                </Option>
              </Option>
            </Option>
          </data_defined_properties>
        </layer>
      </symbol>
      <symbol name="cell" type="marker">
        <layer class="SimpleMarker">
          <prop k="name" v="circle"/>
          <prop k="color" v="110,110,110,130"/>
          <prop k="outline_style" v="no"/>
          <prop k="size" v="1.1"/>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
